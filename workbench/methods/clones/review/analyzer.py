"""The analyzer of a map of restriction fingerprints."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import (
    FloatArray,
    IntArray,
    TextArray,
)
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import LN_10
from workbench.maps.analyzer import JoinDetails, JoinFit, MapAnalyzer, Track
from workbench.maps.model import Map
from workbench.methods.clone_assembly.model.calibration import AssemblyCalibration
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import ContigScores
from workbench.methods.clone_assembly.pipeline import calibrate_imported_map
from workbench.methods.clone_assembly.review import junctions
from workbench.methods.clone_assembly.review.analyzer import ContigAnalyzer
from workbench.methods.clones.datasets import REPEAT, VECTOR, CloneAnnotations, Fingerprints
from workbench.methods.clones.fitting.estimation import fit_library
from workbench.methods.clones.fitting.fitted_library import FittedBandLibrary
from workbench.methods.clones.layout import burying, tiling
from workbench.methods.clones.library.merging import merge_datasets
from workbench.methods.clones.noise.common_bands import find_repeat_bands
from workbench.methods.clones.noise.off_scale import OFF_SCALE
from workbench.methods.clones.overlaps.pair_scoring import (
    PairScores,
    find_matched_bands,
    score_pairs,
)
from workbench.methods.clones.review import charts
from workbench.methods.clones.review.bandless_analyzer import NO_BANDS_MESSAGE, BandlessAnalyzer
from workbench.methods.clones.review.comparison import ClassicalScorer, CloneComparison
from workbench.methods.clones.review.consensus_map import (
    ConsensusMap,
    create_consensus_map,
    find_shared_bands,
    select_true_bands,
)
from workbench.methods.clones.review.library_analyzer import LibraryAnalyzer
from workbench.methods.clones.review.marker_index import MarkerIndex
from workbench.methods.clones.review.marker_track import create_marker_track
from workbench.methods.clones.schema import CloneMapModel
from workbench.methods.clones.settings import CloneNoiseSettings

MATCH_POSITION_TOLERANCE = 0.3  # clone lengths between two contigs' positions of one band


def create_analyzer(map: Map, datasets: Sequence[CloneAnnotations]) -> MapAnalyzer:
    library = merge_datasets(datasets)
    if not len(library.bands):
        return BandlessAnalyzer(library)
    if map.model:
        model = map.get_model(CloneMapModel)
        fitted = FittedBandLibrary.from_stored(library, model.band_noise, model.overlaps)
        calibration = model.calibration
    else:
        fitted = fit_library(library, CloneNoiseSettings(), Job())
        calibration = calibrate_imported_map(fitted, map, Job())
    return CloneAnalyzer(map, fitted, calibration)


def create_overlap_table(map: Map, datasets: Sequence[CloneAnnotations], job: Job) -> Columns:
    if not isinstance(analyzer := create_analyzer(map, datasets), CloneAnalyzer):
        raise WorkbenchError(NO_BANDS_MESSAGE)
    return analyzer.create_overlap_table(job)


class CloneAnalyzer(ContigAnalyzer, LibraryAnalyzer):
    fitted: FittedBandLibrary

    def __init__(
        self, map: Map, fitted: FittedBandLibrary, calibration: AssemblyCalibration
    ) -> None:
        super().__init__(map, fitted, calibration)
        self.gel = fitted.model.gel
        self.noise = fitted.model.noise
        self.library: Fingerprints = self.gel.library
        self.markers = MarkerIndex(self.library, self.gel.hits)
        self._settings = map.provenance.settings

    @cached_property
    def classical_scorer(self) -> ClassicalScorer:
        settings = self._settings
        return ClassicalScorer.from_gel(
            self.gel, settings.get("tolerance"), settings.get("gel_length")
        )

    @cached_property
    def band_kinds(self) -> IntArray:
        """VECTOR, REPEAT or 0, for each band of the library."""
        kinds, source = self.gel.is_vector * np.uint8(VECTOR), self.gel.source
        kinds[source[find_repeat_bands(self.gel.lanes) & (source >= 0)]] = REPEAT
        return kinds

    def create_display_data(
        self, contig: Contig, scores: ContigScores
    ) -> tuple[tuple[Track, ...], ConsensusMap]:
        consensus = create_consensus_map(self.gel, contig, scores.detail)
        bands = Track(
            "Consensus bands", "ticks", consensus.position, consensus.support / consensus.depth
        )
        return (bands, *create_marker_track(self.gel.hits, contig)), consensus

    def find_shared_features(self, first: Contig, second: Contig) -> tuple[FloatArray, FloatArray]:
        model = self.fitted.model
        consensuses = model.compute_consensus(first), model.compute_consensus(second)
        return find_shared_bands(
            self.gel, *consensuses, MATCH_POSITION_TOLERANCE * model.typical_clone_length
        )

    def _score_pairs(self, first: IntArray, second: IntArray) -> PairScores:
        return score_pairs(self.gel.lanes, first, second, self.noise.agreement, Job())

    def compute_log_ratios(self, first: IntArray, second: IntArray) -> FloatArray:
        return self._score_pairs(first, second).log_ratio

    def compare_clones(self, first_item: int, second_item: int) -> CloneComparison:
        pair = np.array([[first_item], [second_item]])
        first, second, weights = find_matched_bands(
            self.gel.lanes, int(first_item), int(second_item)
        )
        first, second = self.gel.source[first], self.gel.source[second]
        (log_ratio,), (overlap,), _ = self._score_pairs(*pair)
        _, (sulston,), (trinomial,) = self.classical_scorer.score_pairs(pair[0], pair[1], Job(1))
        is_band, max_band_count = first >= 0, self.gel.band_counts[pair].max()
        return CloneComparison(
            first[is_band],
            second[is_band],
            np.log10(1 + weights[is_band] / max(max_band_count, 1)),
            float(log_ratio) / LN_10,
            float(self.calibration.pair_calibration.compute_probability(log_ratio)),
            float(overlap),
            float(sulston),
            float(trinomial),
            int(np.count_nonzero(~is_band)),
        )

    def explain_pair(self, first_item: int, second_item: int) -> str:
        names = self.names[[first_item, second_item]].tolist()
        return self.compare_clones(first_item, second_item).format_explanation(*names)

    def create_overlap_table(self, job: Job) -> Columns:
        """Return every screened pair whose likelihood ratio favours an overlap."""
        pairs = self.fitted.overlaps
        order = np.argsort(-pairs.log_ratio, kind="stable")
        scores = self.classical_scorer.score_pairs(pairs.first, pairs.second, job)
        pairs = pairs.select_rows(order)
        matches, sulston, trinomial = (column[order] for column in scores)
        return {
            "first": self.names[pairs.first],
            "second": self.names[pairs.second],
            "log10_ratio": pairs.log_ratio / LN_10,
            "probability": self.calibration.pair_calibration.compute_probability(pairs.log_ratio),
            "overlap": pairs.fraction,
            "matching_bands": matches,
            "sulston": sulston,
            "trinomial_log10_ratio": trinomial,
        }

    def explain_flaw(self, item: int) -> str:
        flaw, band_count = self.flaws[item], self.gel.band_counts[item]
        typical_count = self.model.typical_clone_length * (
            self.noise.detection + self.noise.false_band_rate
        )
        count_text = (
            f"Its lane has {band_count} bands of its own, where {typical_count:.0f} are usual."
        )
        if flaw == "failed":
            return count_text
        if flaw == OFF_SCALE:
            bands = self.library.bands[self.library.get_lane_slice(item)]
            return (
                f"Its bands lie from {bands.min():g} to {bands.max():g}, unlike those of the other "
                "clones. It may be in another unit, or from a gel that was not calibrated."
            )
        if flaw == "shifted":
            lane = slice(*self.gel.lanes.offsets[item : item + 2])
            sd = np.median(self.noise.axis.get_band_sd(self.gel.lanes.value[lane]))
            shift = self.noise.shifts[item] * sd
            return f"All its bands are off by about {shift:+.3g}; that has been allowed for."
        if flaw == "contaminated" and (source := self.fitted.find_contaminant(item)) is not None:
            return f"{count_text} It shows those of {self.names[source]}, in the next well, too."
        reason = super().explain_flaw(item)
        return f"{count_text} {reason}" if flaw == "contaminated" else reason

    def inspect_item(self, item: int) -> dict[str, str]:
        return {"Why flagged": self.explain_flaw(item)} | super().inspect_item(item)

    def describe_pairs(self, first_items: IntArray, second_items: IntArray) -> Columns:
        first, second = (np.asarray(items, np.int64) for items in (first_items, second_items))
        counts, scores, _ = self.classical_scorer.score_pairs(first, second, Job(1))
        return {"bands": counts, "Sulston": to_text_array([f"{score:.0e}" for score in scores])}

    def describe_join(self, map: Map, fit: JoinFit) -> JoinDetails:
        join, model = fit.join, self.fitted.model
        kept = self.get_contig(map, join.keep)
        other = junctions.apply_transform(
            self.get_contig(map, join.other), (join.offset, join.flip)
        )
        low, high = max(kept.left, other.left), min(kept.right, other.right)
        unmatched = []
        for part, matches in zip(
            junctions.extract_junction(model, kept, other),
            (fit.kept_matches, fit.other_matches),
            strict=True,
        ):
            bands = model.compute_consensus(part)
            positions = bands.position[select_true_bands(self.gel, bands)]
            unmatched.append(
                positions[(positions >= low) & (positions <= high) & ~np.isin(positions, matches)]
            )
        line = (
            f"Consensus bands: {len(fit.kept_matches)} shared, {len(unmatched[0])} only above, "
            f"{len(unmatched[1])} only below."
        )
        return JoinDetails((line, *super().describe_join(map, fit).lines), *unmatched)

    def get_colourings(self, map: Map) -> dict[str, IntArray | TextArray]:
        return {
            "Number of bands": self.library.band_counts,
            "Tiling path and burying": tiling.classify_clones(map, [self.library]),
            **self.fitted.wells.get_colourings(),
        }

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        return charts.create_diagnostic_charts(
            self.score_assembly(map, job), self.fitted, self.band_kinds == REPEAT
        )

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        return super().build_tables(map, job) | {
            "Buried clones": burying.create_buried_table(map, [self.library]),
            "Vector and repeat bands": self._create_common_band_table(),
            **self.build_marker_tables(map),
        }

    def _create_common_band_table(self) -> Columns:
        """Return one row for each range of the gel that holds vector or repeat bands."""
        axis, library = self.noise.axis, self.library
        marked = np.flatnonzero(self.band_kinds)
        position = axis.to_units(
            axis.concatenate_channels(library.bands[marked], library.channels[marked])
        )
        order = np.lexsort((position, self.band_kinds[marked]))
        marked, kinds = marked[order], self.band_kinds[marked[order]]
        starts_run = (np.diff(position[order], prepend=-np.inf) > 2) | (
            np.diff(kinds, prepend=0) != 0
        )
        run_starts = np.flatnonzero(starts_run)
        counts = np.diff(run_starts, append=len(marked))
        middle = marked[run_starts + counts // 2]
        effects = ["", "left out: nearly every clone has it", "weighed down: many clones have it"]
        return {
            "band": library.bands[middle],
            "channel": to_text_array(library.channel_names)[library.channels[middle]],
            "kind": to_text_array(["", "vector", "repeat"])[kinds[run_starts]],
            "times_seen": counts,
            "effect": to_text_array(effects)[kinds[run_starts]],
        }
