"""The optical method's plugin: its readers, writers, recipes and analyzers.

Imports inside functions keep numba and scipy out of the program's start-up.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.settings import Settings
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.edits import LAYOUT_OPERATIONS
from workbench.maps.model import Map
from workbench.methods.optical.datasets import Molecules, ReferenceMaps, RegionTrack
from workbench.methods.optical.io import signatures
from workbench.methods.optical.settings import (
    AlignSettings,
    CallSettings,
    ChannelOptions,
    CmapOptions,
    DigestOptions,
    OpticalAssemblySettings,
)
from workbench.methods.optical.simulation.designs import SIMULATIONS
from workbench.methods.optical.variants.records import ImportedVariants
from workbench.plugins.interfaces import (
    BuildRequest,
    Imported,
    Method,
    Reader,
    Recipe,
    RecipeInput,
    Writer,
    create_table_writer,
)
from workbench.sequences.fasta import FASTA_SUFFIXES

if TYPE_CHECKING:
    from workbench.plugins.schema import MethodSchema


def is_assembly(map: Map) -> bool:
    return map.provenance.recipe == "assemble"


def is_alignment(map: Map) -> bool:
    return not is_assembly(map) and not is_variant_list(map)


def is_variant_list(map: Map) -> bool:
    """Return whether `map` is an SMAP that was imported without its alignments."""
    return map.model is None


def is_called(map: Map) -> bool:
    return map.provenance.recipe == "call"


def is_assembly_with_reference(map: Map) -> bool:
    from workbench.methods.optical.schema import get_optical_model

    return is_assembly(map) and len(map.datasets) > get_optical_model(map).molecule_sets


def has_variants(map: Map) -> bool:
    from workbench.methods.optical.schema import get_optical_model

    if is_variant_list(map) or is_assembly_with_reference(map):
        return True
    return get_optical_model(map).variants is not None


def create_analyzer(map: Map, datasets: Sequence[Any]) -> MapAnalyzer:
    if is_variant_list(map):
        from workbench.methods.optical.review.variants.analyzer import VariantListAnalyzer

        return VariantListAnalyzer(datasets[0])
    if is_assembly(map):
        from workbench.methods.optical.review.assembly.analyzer import OpticalAssemblyAnalyzer

        return OpticalAssemblyAnalyzer(map, datasets)
    from workbench.methods.optical.review.alignment.analyzer import AlignmentAnalyzer

    return AlignmentAnalyzer(map, datasets)


def _build_alignment_map(request: BuildRequest[AlignSettings], job: Job) -> Map:
    from workbench.methods.optical.pipeline import build_alignment_map

    return build_alignment_map(request, job)


def _build_variant_map(request: BuildRequest[CallSettings], job: Job) -> Map:
    from workbench.methods.optical.pipeline import build_variant_map

    return build_variant_map(request, job)


def _build_assembly_map(request: BuildRequest[OpticalAssemblySettings], job: Job) -> Map:
    from workbench.methods.optical.pipeline import build_assembly_map

    return build_assembly_map(request, job)


def _load_schema() -> "MethodSchema":
    from workbench.methods.optical.schema import get_schema

    return get_schema()


def _evaluate_map(map: Map, truth_path: Path) -> dict[str, float]:
    from workbench.methods.optical.simulation.evaluation import evaluate_map

    return evaluate_map(map, truth_path)


def _compute_site_columns(map: Map, datasets: Sequence[Any], job: Job) -> Columns:
    from workbench.methods.optical.io.assembly_writers import compute_site_columns

    return compute_site_columns(map, datasets, job)


def _compute_variant_columns(map: Map, datasets: Sequence[Any], job: Job) -> Columns:
    from workbench.methods.optical.io.variant_writers import compute_variant_columns

    return compute_variant_columns(map, datasets, job)


def _create_reader(
    name: str,
    title: str,
    suffixes: tuple[str, ...],
    detect: Callable[[Path, str], float],
    options: type[Settings] = Settings,
    sidecar_suffixes: tuple[str, ...] = (),
    reads_finished_maps: bool = False,
) -> Reader:
    def read_files(paths: Sequence[Path], values: Settings, job: Job) -> Imported:
        from workbench.methods.optical.io.readers import READ_FUNCTIONS

        return READ_FUNCTIONS[name](paths, values, job)

    return Reader(
        name, title, suffixes, detect, read_files, options, sidecar_suffixes, reads_finished_maps
    )


def _create_alignment_writer(name: str, title: str, suffix: str) -> Writer:
    def write_file(path: Path, map: Map, datasets: Sequence[Any], job: Job) -> None:
        from workbench.methods.optical.io.alignment_writers import WRITE_FUNCTIONS

        WRITE_FUNCTIONS[name](path, map, datasets, job)

    return Writer(name, title, (suffix,), write_file, is_alignment)


def _create_assembly_writer(
    name: str, title: str, suffix: str, supports_map: Callable[[Map], bool] = is_assembly
) -> Writer:
    def write_file(path: Path, map: Map, datasets: Sequence[Any], job: Job) -> None:
        from workbench.methods.optical.io.assembly_writers import WRITE_FUNCTIONS

        WRITE_FUNCTIONS[name](path, map, datasets, job)

    return Writer(name, title, (suffix,), write_file, supports_map)


def _create_variant_writer(
    name: str, title: str, suffix: str, supports_map: Callable[[Map], bool]
) -> Writer:
    def write_file(path: Path, map: Map, datasets: Sequence[Any], job: Job) -> None:
        from workbench.methods.optical.io.variant_writers import WRITE_FUNCTIONS

        WRITE_FUNCTIONS[name](path, map, datasets, job)

    return Writer(name, title, (suffix,), write_file, supports_map)


MAP_READERS = (
    _create_reader(
        "bnx", "Bionano molecules (BNX)", (".bnx",), signatures.detect_bnx, ChannelOptions
    ),
    _create_reader(
        "cmap",
        "Bionano reference or consensus maps (CMAP)",
        (".cmap",),
        signatures.detect_cmap,
        CmapOptions,
        sidecar_suffixes=("_key.txt",),
        reads_finished_maps=True,
    ),
    _create_reader(
        "rmaps", "Rmaps, three lines each", (".maps", ".valouev", ".val"), signatures.detect_rmaps
    ),
    _create_reader(
        "maligner", "Optical maps in maligner's format", (".maps",), signatures.detect_maligner
    ),
    _create_reader(
        "xml", "Optical maps in OpGen or Wisconsin XML", (".xml",), signatures.detect_xml
    ),
    _create_reader(
        "digest",
        "FASTA, digested as an optical reference",
        FASTA_SUFFIXES,
        signatures.detect_digest,
        DigestOptions,
    ),
)
RESULT_READERS = (
    _create_reader(
        "xmap",
        "Bionano alignments (XMAP)",
        (".xmap",),
        signatures.detect_xmap,
        ChannelOptions,
        reads_finished_maps=True,
    ),
    _create_reader(
        "smap",
        "Bionano structural variants (SMAP)",
        (".smap",),
        signatures.detect_smap,
        reads_finished_maps=True,
    ),
)
TRACK_READERS = (
    _create_reader(
        "bed-track", "Regions to mark variants with (BED)", (".bed",), signatures.detect_bed
    ),
    _create_reader(
        "gff",
        "Genes to mark variants with (GFF or GTF)",
        signatures.GFF_SUFFIXES,
        signatures.detect_gff,
    ),
)
CONTROL_READER = _create_reader(
    "control-smap", "Variants of a control sample (SMAP)", (".smap",), signatures.detect_smap
)
WRITERS = (
    _create_alignment_writer("xmap", "Alignments (XMAP, with its two CMAP files)", ".xmap"),
    _create_alignment_writer("bed", "Alignments (BED)", ".bed"),
    _create_alignment_writer("depth", "Depth of molecules (bedGraph)", ".bedgraph"),
    _create_alignment_writer(
        "copy-number", "Normalised coverage, as copies (bedGraph)", ".bedgraph"
    ),
    _create_alignment_writer("segments", "Gains and losses (BED)", ".bed"),
    _create_alignment_writer("filtered-bnx", "Molecules that pass the filter (BNX)", ".bnx"),
    _create_alignment_writer("aligned-bnx", "Molecules that aligned (BNX)", ".bnx"),
    _create_alignment_writer(
        "informative-bnx", "Informative molecules that did not align (BNX)", ".bnx"
    ),
    _create_assembly_writer("cmap", "Consensus maps of the contigs (CMAP)", ".cmap"),
    _create_assembly_writer(
        "xmap", "Molecules on the contigs (XMAP, with its two CMAP files)", ".xmap"
    ),
    create_table_writer("sites", "Table of consensus sites", _compute_site_columns, is_assembly),
    _create_assembly_writer(
        "contig-xmap",
        "Contigs on the reference (XMAP, with its CMAP files)",
        ".xmap",
        is_assembly_with_reference,
    ),
    _create_assembly_writer(
        "smap", "Variants (SMAP, with its XMAP and CMAP files)", ".smap", is_assembly_with_reference
    ),
    _create_variant_writer(
        "smap", "Variants (SMAP, with its XMAP and CMAP files)", ".smap", is_called
    ),
    _create_variant_writer("vcf", "Variants (VCF)", ".vcf", has_variants),
    create_table_writer("variants", "Table of variants", _compute_variant_columns, has_variants),
)
_create_molecules_input = partial(
    RecipeInput, "molecules", kinds=(Molecules, ReferenceMaps), multiple=True, readers=MAP_READERS
)
_create_reference_input = partial(
    RecipeInput, "reference", kinds=(ReferenceMaps, Molecules), multiple=True, readers=MAP_READERS
)
ALIGN = Recipe(
    "align",
    "Align optical maps to a reference",
    (
        _create_molecules_input(
            "Molecules or consensus maps: BNX, CMAP, Rmaps, maligner maps or XML."
        ),
        _create_reference_input("The reference: CMAP, FASTA or any format of the molecules."),
    ),
    AlignSettings,
    _build_alignment_map,
)
CALL = Recipe(
    "call",
    "Call structural variants",
    (
        *ALIGN.inputs,
        RecipeInput(
            "tracks",
            "Genes, gaps or duplications to mark the variants with: BED or GFF.",
            (RegionTrack,),
            required=False,
            multiple=True,
            readers=TRACK_READERS,
        ),
        RecipeInput(
            "controls",
            "The variants of control samples, parents or a matched normal: SMAP.",
            (ImportedVariants,),
            required=False,
            multiple=True,
            readers=(CONTROL_READER,),
        ),
    ),
    CallSettings,
    _build_variant_map,
)
ASSEMBLE = Recipe(
    "assemble",
    "Assemble optical maps",
    (
        _create_molecules_input("Molecules: BNX, Rmaps, maligner maps or XML."),
        _create_reference_input(
            "A reference to start from and to call variants against: CMAP or FASTA.", required=False
        ),
    ),
    OpticalAssemblySettings,
    _build_assembly_map,
)

METHOD = Method(
    name="optical",
    title="Optical maps",
    item_noun="molecule",
    group_noun="contig",
    score_label="alignment score",
    operations=LAYOUT_OPERATIONS - {"reorder", "force", "forbid"},
    dataset_types=(Molecules, ReferenceMaps, ImportedVariants, RegionTrack),
    readers=(*MAP_READERS, *RESULT_READERS, *TRACK_READERS),
    writers=WRITERS,
    recipes=(ALIGN, CALL, ASSEMBLE),
    create_analyzer=create_analyzer,
    load_schema=_load_schema,
    simulations=SIMULATIONS,
    evaluate=_evaluate_map,
)
