"""The readers of the marker method."""

from workbench.io.tables import TABLE_SUFFIXES
from workbench.methods.markers.io import (
    genotype_tables,
    joinmap,
    map_files,
    mapmaker,
    mstmap,
    onemap,
    position_tables,
    qtl2,
    vcf,
)
from workbench.methods.markers.io.dataset_assembly import create_multi_file_reader
from workbench.methods.markers.io.genotype_tables import GenotypeTableOptions
from workbench.methods.markers.io.parent_options import ParentOptions
from workbench.methods.markers.io.position_columns import PositionOptions
from workbench.plugins.interfaces import Reader

READERS = (
    Reader(
        "mstmap",
        "MSTmap genotypes",
        (".txt",),
        mstmap.detect_format,
        create_multi_file_reader(mstmap.read_genotypes),
        GenotypeTableOptions,
    ),
    Reader(
        "genotypes",
        "Table of genotypes (R/qtl or plain)",
        TABLE_SUFFIXES,
        genotype_tables.detect_format,
        create_multi_file_reader(genotype_tables.read_genotypes),
        GenotypeTableOptions,
    ),
    Reader(
        "loc",
        "JoinMap genotypes",
        (".loc",),
        joinmap.detect_format,
        create_multi_file_reader(joinmap.read_genotypes),
    ),
    Reader(
        "mapmaker",
        "MapMaker genotypes",
        (".raw",),
        mapmaker.detect_format,
        create_multi_file_reader(mapmaker.read_genotypes),
    ),
    Reader(
        "onemap",
        "OneMap genotypes",
        (".raw", ".onemap"),
        onemap.detect_format,
        create_multi_file_reader(onemap.read_genotypes),
    ),
    Reader(
        "qtl2",
        "R/qtl2 bundle",
        (".zip",),
        qtl2.detect_format,
        create_multi_file_reader(qtl2.read_genotypes),
    ),
    Reader(
        "vcf",
        "VCF",
        (".vcf", ".vcf.gz"),
        vcf.detect_format,
        create_multi_file_reader(vcf.read_genotypes),
        ParentOptions,
    ),
    Reader(
        "genetic-map",
        "Genetic map (MapChart, JoinMap or MSTmap)",
        (".mct", ".map", ".txt"),
        map_files.detect_format,
        map_files.read_maps,
    ),
    Reader(
        "marker-positions",
        "Table of marker positions, or a genetic map as a table",
        TABLE_SUFFIXES,
        position_tables.detect_format,
        position_tables.read_position_tables,
        PositionOptions,
    ),
)
