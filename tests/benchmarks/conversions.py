"""Simulated data in the formats that the program reads but does not write.

Each `convert_...` function yields a file, its reader's name and that reader's options.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from tests.benchmarks.clone_formats import build_long_table, build_peak_table
from workbench.core.datasets import generate_id
from workbench.methods.clones.library.canonical_order import reorder_clones
from workbench.methods.markers.datasets import A, B, H
from workbench.simulation.truth import TRUTH_FILE, read_truth

VCF_HEAD = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO"
CLONES_PER_MARKER = 4


def select_clones(data, predicate):
    kept = np.flatnonzero(predicate(np.arange(len(data))))
    return replace(reorder_clones(data, kept), id=generate_id())


def write_true_positions(directory):
    """Write the markers' true positions, at 1 Mb per cM."""
    locations = read_truth(directory / TRUTH_FILE).items()
    rows = (
        f"{name},{location.group},{round(location.middle * 1e6) + 1}"
        for name, location in locations
    )
    return _write_lines(directory / "true.csv", ["marker,chromosome,bp", *rows])


def _write_lines(path, lines):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def convert_clones(directory, datasets, _):
    (data,) = datasets
    bands = build_long_table(data)
    bands.write_csv(path := directory / "long.csv")
    yield path, "band-table", {}
    peaks = build_peak_table(bands, np.random.default_rng(0))
    peaks.write_csv(path := directory / "peaks.txt", separator="\t")
    yield path, "genemapper", {}
    hits = (f"{name},m{index // CLONES_PER_MARKER}" for index, name in enumerate(data.names))
    yield _write_lines(directory / "hits.csv", ["clone,marker", *hits]), "clone-notes", {}


def convert_probes(directory, _, files):
    cells = pl.read_csv(files[0]).unpivot(index="clone", variable_name="probe")
    cells.filter(value=1).drop("value").write_csv(path := directory / "list.csv")
    yield path, "hybridizations", {}


def convert_markers(directory, datasets, _):
    (data,) = datasets
    names, calls = data.names.tolist(), data.unpack_calls()

    def encode_rows(a, h, b, missing, separator):
        codes = np.full(256, missing, object)
        codes[[A, H, B]] = a, h, b
        return zip(names, (separator.join(codes[row]) for row in calls), strict=True)

    head = "data type ri self", f"{len(data.individuals)} {len(data)} 0"
    rows = (f"*{name} {row}" for name, row in encode_rows(*"AHB-", ""))
    yield _write_lines(directory / "cross.raw", [*head, *rows]), "mapmaker", {}
    rows = (
        f"c1\t{100 * number}\t{name}\tA\tC\t.\tPASS\t.\tGT\t{row}"
        for number, (name, row) in enumerate(encode_rows("0/0", "0/1", "1/1", "./.", "\t"), 1)
    )
    head = "\t".join([VCF_HEAD, "FORMAT", *data.individuals])
    yield _write_lines(directory / "cross.vcf", [head, *rows]), "vcf", {}
    yield write_true_positions(directory), "marker-positions", {}


def convert_molecules(directory, datasets, _):
    data = datasets[0]
    ends = (np.r_[0, data.get_sites(index), data.lengths[index]] for index in range(len(data)))
    fragments = (np.diff(positions).astype(int).clip(1).tolist() for positions in ends)
    maps = dict(zip(data.names, fragments, strict=True))
    rows = (
        f"{name}\n\tSwaI\tS\t" + "\t".join(str(bp / 1000) for bp in sizes) + "\n"
        for name, sizes in maps.items()
    )
    yield _write_lines(directory / "valouev.maps", rows), "rmaps", {}
    rows = (
        "\t".join(map(str, [name, sum(sizes), len(sizes), *sizes])) for name, sizes in maps.items()
    )
    yield _write_lines(directory / "sizes.maps", rows), "maligner", {}
    rows = (
        f'<RESTRICTION_MAP ID="{name}" ENZYME="SwaI"><FRAGMENTS>'
        + "".join(f'<F S="{bp}"/>' for bp in sizes)
        + "</FRAGMENTS></RESTRICTION_MAP>"
        for name, sizes in maps.items()
    )
    document = "<RESTRICTION_MAPS_DOCUMENT>", *rows, "</RESTRICTION_MAPS_DOCUMENT>"
    yield _write_lines(directory / "opgen.xml", document), "xml", {}


def convert_genome(directory, _, files):
    yield files[0], "digest", {"enzyme": "DLE-1"}
    yield files[0], "clone-digest", {}
    table = pl.read_csv(files[-1])
    positions = [(f"m{number}", *row[:2]) for number, row in enumerate(table.iter_rows())]
    rows = (f"{name},{contig},{bp}" for name, contig, bp in positions)
    yield (
        _write_lines(directory / "places.csv", ["marker,contig,position", *rows]),
        "marker-positions",
        {},
    )
    rows = (f"{contig}\t{bp - 1}\t{bp}\t{name}" for name, contig, bp in positions)
    yield _write_lines(directory / "places.bed", rows), "bed", {}
    rows = (f"{contig}\t{bp}\t{name}\tA\tC\t.\tPASS\t." for name, contig, bp in positions)
    yield _write_lines(directory / "places.vcf", [VCF_HEAD, *rows]), "vcf-positions", {}
