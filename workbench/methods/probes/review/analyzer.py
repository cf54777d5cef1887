"""The analyzer of a map that was built from hybridizations."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.array_types import FloatArray, IntArray
from workbench.core.charts import Chart, Columns
from workbench.core.datasets import Dataset, to_text_array
from workbench.core.formatting import LN_10
from workbench.maps.analyzer import Track
from workbench.maps.model import Map
from workbench.methods.clone_assembly.assembler.fitted_library import FittedLibrary
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import ContigScores
from workbench.methods.clone_assembly.review.analyzer import ContigAnalyzer
from workbench.methods.clone_assembly.review.charts import create_pair_charts
from workbench.methods.clones.fitting.fitted_library import FittedBandLibrary
from workbench.methods.clones.library.merging import IndexedHits
from workbench.methods.clones.library.plates import parse_wells
from workbench.methods.clones.review.marker_track import create_marker_track
from workbench.methods.probes.datasets import HIT, UNTESTED, Hybridizations
from workbench.methods.probes.fitting.quality_control import classify_probes
from workbench.methods.probes.layout.combined_model import FittedCombinedLibrary, score_band_pairs
from workbench.methods.probes.layout.fitted_library import FittedProbeLibrary
from workbench.methods.probes.library.merging import merge_inputs
from workbench.methods.probes.likelihood.pairs import ProbePairScorer
from workbench.methods.probes.review import charts
from workbench.methods.probes.review.comparison import (
    ProbeCallMatrix,
    ProbePairComparison,
    build_call_matrix,
    compare_clones,
)
from workbench.methods.probes.review.signal_chart import build_signal_chart
from workbench.methods.probes.schema import ProbeMapModel

MAX_LISTED_PROBES = 8  # a clone with more hits shows only their count
PROBE_FLAWS = {
    "dead": "It hits no clone, or no more than false positives would.",
    "sticky": "Many of its hits have nothing to do with where a clone lies.",
    "repetitive": "It has far more sites than the other probes.",
    "saturated": "It hits every clone, so it is sticky or repetitive, and was left out.",
}


def create_analyzer(map: Map, datasets: Sequence[Dataset]) -> "ProbeAnalyzer":
    model = map.get_model(ProbeMapModel)
    table, fingerprints = merge_inputs(datasets, model.band_noise is not None)
    probes = FittedProbeLibrary.from_stored(table.calls, model)
    if not (fingerprints and model.band_noise and model.evidence_weights):
        return ProbeAnalyzer(map, table, probes, probes)
    bands = FittedBandLibrary.from_stored(fingerprints, model.band_noise, model.overlaps)
    library = FittedCombinedLibrary.from_libraries(
        probes, bands, probes.overlaps, model.evidence_weights
    )
    return ProbeAnalyzer(map, table, probes, library)


class ProbeAnalyzer(ContigAnalyzer):
    """`library` is `probes` itself, unless the map also uses restriction fingerprints."""

    def __init__(
        self, map: Map, table: Hybridizations, probes: FittedProbeLibrary, library: FittedLibrary
    ) -> None:
        super().__init__(map, library, map.get_model(ProbeMapModel).calibration)
        self.table = table
        self.probes = probes
        self.panel = probes.model.panel
        self.hits = table.calls.count_by_clone(HIT)
        self.probe_hits = table.calls.count_by_probe(HIT, len(table.probes))
        self.probe_flaws = classify_probes(self.panel, self.probe_hits)

    @cached_property
    def _scorer(self) -> ProbePairScorer:
        return ProbePairScorer(self.panel)

    @cached_property
    def _markers(self) -> IndexedHits:
        calls = self.panel.calls
        calls = calls.select_cells(
            (calls.call == HIT) & (self.panel.noise.recurrence < 1)[calls.probe]
        )
        return IndexedHits(calls.offsets, calls.probe, self.table.probes)

    def create_display_data(
        self, contig: Contig, scores: ContigScores
    ) -> tuple[tuple[Track, ...], None]:
        return tuple(create_marker_track(self._markers, contig)), None

    def find_shared_features(
        self, first_contig: Contig, second_contig: Contig
    ) -> tuple[FloatArray, FloatArray]:
        """Return the positions, in each contig, of the single-copy markers that both have."""
        tracks = [
            *create_marker_track(self._markers, first_contig),
            *create_marker_track(self._markers, second_contig),
        ]
        if len(tracks) < 2:
            return super().find_shared_features(first_contig, second_contig)
        _, first, second = np.intersect1d(tracks[0].value, tracks[1].value, return_indices=True)
        return tracks[0].position[first], tracks[1].position[second]

    def _score_bands(self, first: IntArray, second: IntArray) -> FloatArray:
        if isinstance(self.fitted, FittedCombinedLibrary):
            return score_band_pairs(self.fitted.bands, first, second, Job()).log_ratio
        return np.zeros(len(first))

    def compute_log_ratios(self, first: IntArray, second: IntArray) -> FloatArray:
        usable = self.probes.usable[first] & self.probes.usable[second]
        return self._scorer.score_pairs(first, second).log_ratio * usable + self._score_bands(
            first, second
        )

    def compare_clones(self, first_item: int, second_item: int) -> ProbePairComparison:
        return compare_clones(self.panel, first_item, second_item)

    def explain_pair(self, first_item: int, second_item: int) -> str:
        pair = np.array([first_item, second_item])
        (band_score,), band_text = self._score_bands(pair[:1], pair[1:]), ""
        if band_score:
            band_text = f" Their bands add {band_score / LN_10:+.1f} to the log10 likelihood ratio."
        for item in pair[~self.probes.usable[pair]].tolist():
            reason = self._explain_exclusion(item)
            return f"The probes give no evidence on {self.names[item]}. {reason}{band_text}"
        comparison = self.compare_clones(first_item, second_item)
        probability = float(
            self.calibration.pair_calibration.compute_probability(comparison.log_ratio + band_score)
        )
        return (
            comparison.format_summary(self.names[first_item], self.names[second_item], probability)
            + band_text
        )

    def build_call_matrix(self, contig: Contig, rows: IntArray) -> ProbeCallMatrix:
        return build_call_matrix(self.probes.model, contig, rows, self.probes.usable)

    def _explain_exclusion(self, item: int) -> str:
        if not self.hits[item]:
            return "No probe hits it."
        median_hits = np.median(self.hits[self.hits > 0])
        mixed_well_text = ", as a well with two clones would" * bool(self.hits[item] > median_hits)
        return (
            f"It has {self.hits[item]:,} hits where {median_hits:,.0f} are usual{mixed_well_text}."
        )

    def explain_flaw(self, item: int) -> str:
        return (
            super().explain_flaw(item)
            if self.fitted.usable[item]
            else self._explain_exclusion(item)
        )

    def describe_item(self, item: int) -> dict[str, str]:
        calls = self.table.calls.select_clones(np.array([item]))
        hits, untested = calls.probe[calls.call == HIT], np.count_nonzero(calls.call == UNTESTED)
        listed = (
            f" ({', '.join(self.table.probes[hits])})" if 0 < len(hits) <= MAX_LISTED_PROBES else ""
        )
        return {"Hits": f"{len(hits):,}{listed}"} | (
            {"Untested": f"{untested:,}"} if untested else {}
        )

    def get_colourings(self, map: Map) -> dict[str, IntArray]:
        return {"Number of hits": self.hits, **parse_wells(self.names).get_colourings()}

    def build_charts(self, map: Map, job: Job) -> list[Chart]:
        scored_assembly = self.score_assembly(map, job)
        return [
            *charts.build_agreement_charts(
                self.panel, scored_assembly.positions, self.probes.usable
            ),
            *charts.build_probe_rate_charts(self.panel, self.probe_flaws),
            charts.build_clone_hits_chart(self.hits, self.probes.exclusion_reasons),
            *([] if self.table.signal_threshold is None else [build_signal_chart(self.table)]),
            *create_pair_charts(scored_assembly),
        ]

    def build_probe_table(self) -> Columns:
        """Return a row for each probe, the flagged probes first."""
        noise, flaws = self.panel.noise, self.probe_flaws
        rate, false_negative, false_positive = np.where(
            self.panel.used, [noise.rate, noise.false_negative, noise.false_positive], np.nan
        )
        table = {
            "probe": self.table.probes,
            "hits": self.probe_hits,
            "untested": self.table.calls.count_by_probe(UNTESTED, len(flaws)),
            "sites_per_clone": rate,
            "false_negative": false_negative,
            "false_positive": false_positive,
            "flaw": flaws,
            "why": to_text_array([PROBE_FLAWS.get(flaw, "") for flaw in flaws.tolist()]),
        }
        order = np.argsort(flaws == "", kind="stable")
        return {name: column[order] for name, column in table.items()}

    def build_tables(self, map: Map, job: Job) -> dict[str, Columns]:
        return {"Probes": self.build_probe_table()} | super().build_tables(map, job)
