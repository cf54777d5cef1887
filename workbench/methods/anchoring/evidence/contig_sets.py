"""The sets of contigs in a project that can be anchored."""

from dataclasses import dataclass

import numpy as np

from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import encode_names
from workbench.core.datasets import Dataset, to_text_array
from workbench.maps.model import Map
from workbench.methods.anchoring.datasets import AgpScaffolds, ContigLengths, ContigSequences
from workbench.methods.optical.datasets import ReferenceMaps, get_sequence_names
from workbench.plugins.interfaces import ProjectContents
from workbench.plugins.registry import load_method

CLONE_METHODS = ("clones", "probes")
DEFAULT_INSERT_BP = 130_000  # a typical BAC, for a clone map whose scale is unknown


@dataclass(frozen=True, eq=False)
class ContigSet:
    """Sequence, its digest, its lengths, an AGP file's components, or a clone map's contigs."""

    name: str
    summary: str
    names: TextArray
    lengths: IntArray  # bp
    datasets: tuple[Dataset, ...]
    map: Map | None = None  # the clone map

    @property
    def sequences(self) -> ContigSequences | None:
        return self.datasets[0] if isinstance(self.datasets[0], ContigSequences) else None

    @property
    def digests(self) -> ReferenceMaps | None:
        return self.datasets[0] if isinstance(self.datasets[0], ReferenceMaps) else None

    @property
    def is_unambiguous(self) -> bool:
        """False for a CMAP that could also be a consensus map."""
        return self.digests is None or is_keyed_digest(self.digests)


def is_keyed_digest(maps: ReferenceMaps) -> bool:
    """A consensus map may have a key file too, but it has a depth of molecules."""
    return bool(len(maps.titles)) and not (maps.coverage > 1).any()


def find_contig_sets(project: ProjectContents) -> list[ContigSet]:
    """Return the candidates in the order of preference, with ambiguous CMAPs last."""
    datasets = project.datasets[::-1]
    candidates = [
        *(_from_lengths(data) for data in datasets if isinstance(data, ContigSequences)),
        *(_from_digests(data) for data in datasets if isinstance(data, ReferenceMaps)),
        *(_from_lengths(data) for data in datasets if isinstance(data, ContigLengths)),
        *(_from_components(data) for data in datasets if isinstance(data, AgpScaffolds)),
        *(
            _from_clone_map(map, project)
            for map in reversed(project.maps)
            if map.method in CLONE_METHODS and map.groups
        ),
    ]
    return sorted(candidates, key=lambda contigs: not contigs.is_unambiguous)


def estimate_bp_per_unit(map: Map) -> float:
    from workbench.methods.clones.layout.scale import compute_mean_clone_length

    if map.unit == "bp":
        return 1.0
    if map.kb_per_unit:
        return 1000 * map.kb_per_unit
    return DEFAULT_INSERT_BP / (compute_mean_clone_length(map) or 1)


def _from_lengths(data: ContigSequences | ContigLengths) -> ContigSet:
    return ContigSet(data.name, data.summary(), data.names, data.lengths, (data,))


def _from_components(data: AgpScaffolds) -> ContigSet:
    """Each contig ends at its last base that the file uses."""
    codes: dict[str, int] = {}
    item = encode_names(data.contig.tolist(), codes)
    lengths = np.zeros(len(codes), np.int64)
    np.maximum.at(lengths, item, data.end)
    summary = f"{len(codes):,} components of {data.summary()}"
    return ContigSet(data.name, summary, to_text_array(list(codes)), lengths, (data,))


def _from_digests(data: ReferenceMaps) -> ContigSet:
    lengths = _round_lengths(data.lengths)
    return ContigSet(data.name, data.summary(), get_sequence_names(data), lengths, (data,))


def _from_clone_map(map: Map, project: ProjectContents) -> ContigSet:
    extents = np.array([np.ptp(map.get_extent(key)) for key in map.groups])
    return ContigSet(
        map.name,
        load_method(map.method).format_summary(map),
        to_text_array([group.name for group in map.groups.values()]),
        _round_lengths(extents * estimate_bp_per_unit(map)),
        tuple(project.datasets_of(map)),
        map,
    )


def _round_lengths(lengths_bp: FloatArray) -> IntArray:
    return lengths_bp.round().astype(np.int64).clip(1)
