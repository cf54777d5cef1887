"""A small, clean file for every reader. One item of each is named SENTINEL_NAME."""

import json
import random
from typing import NamedTuple

from workbench.project.schema import encode_dataset, encode_map

SENTINEL_NAME = "zq7x"
ITEM_COUNT = 12
FILE_METADATA_KEYS = {"id", "sources", "source_digests", "datasets", "source_details", "details"}


class FileSample(NamedTuple):
    file: str
    reader: str
    text: str
    delimiter: str = ""  # if it has cells
    sidecars: tuple[tuple[str, str | bytes], ...] = ()  # suffixes and contents
    options: tuple[tuple[str, str], ...] = ()
    needs_format: bool = False  # detection would select another reader

    def write_files(self, directory, content=None, file=None):
        path = directory / (file or self.file)
        path.parent.mkdir(parents=True, exist_ok=True)
        content = self.text if content is None else content
        stem = path.name.partition(".")[0]
        for name, data in [(path.name, content), *((stem + e, d) for e, d in self.sidecars)]:
            path.with_name(name).write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def import_file(self, path):
        from workbench.compute.jobs import Job
        from workbench.services.import_files import read_files

        format = self.reader if self.needs_format else None
        return read_files([path], format=format, options=dict(self.options), job=Job(1))


def serialize_imported(imported):
    """Return everything in `imported` as text, without file metadata."""
    records = [
        {k: v for k, v in tree.items() if k not in {*FILE_METADATA_KEYS, "name"}}
        for tree in (*map(encode_dataset, imported.datasets), *map(encode_map, imported.maps))
    ]
    for record in records:
        record.pop("gels", None)  # by default the file's name
        record.pop("soft_masked_runs", None)  # of a sequence's letters
        for group in record.get("groups", {}).values():
            del group["details"]
    return json.dumps(records, ensure_ascii=False, default=lambda array: array.tolist())


_random = random.Random(1)


def _generate_names(prefix):
    return [
        SENTINEL_NAME if number == 2 else f"{prefix}{number + 10}" for number in range(ITEM_COUNT)
    ]


def _sample_sizes(low, high, count=6, decimals=1):
    values = sorted(_random.sample(range(low, high), count))
    return [f"{value + _random.randint(1, 9) / 10:.{decimals}f}" for value in values]


def _sample_calls(letters, count=ITEM_COUNT):
    return _random.choices(letters, k=count)


def _format_lines(rows, delimiter):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def _create_table_sample(file, reader, rows, delimiter=",", **fields):
    return FileSample(file, reader, _format_lines(rows, delimiter), delimiter, **fields)


def _generate_clone_samples():
    clones = _generate_names("b")
    lanes = {clone: _sample_sizes(600, 3000, decimals=0) for clone in clones}
    yield FileSample(
        "gel.bands",
        "bands",
        "".join(f"{c} 6 g1\n" + _format_lines([[*lanes[c], -1]], "\n") for c in clones),
    )
    rows = [[clone, size] for clone in clones for size in _sample_sizes(600, 3000)]
    yield _create_table_sample("long.csv", "band-table", [["clone", "size"], *rows])
    rows = [[clone, *_sample_sizes(600, 3000)] for clone in clones]
    yield _create_table_sample(
        "wide.csv", "band-table", [["clone", *(f"band{n}" for n in range(1, 7))], *rows]
    )
    rows = [
        [f"{dye},{peak}", f"{clone}.fsa", size, 900 + 7 * peak, 8000, 2000]
        for clone in clones[:4]
        for dye in "BG"
        for peak, size in enumerate(_sample_sizes(60, 480, 4), 1)
    ]
    header = ["Dye/Sample Peak", "Sample File Name", "Size", "Height", "Area", "Data Point"]
    yield _create_table_sample("peaks.txt", "genemapper", [header, *rows], "\t")
    rows = [[clone, f"m{n % 4}", n % 2 + 1, f"{n % 4}.5"] for n, clone in enumerate(clones)]
    yield _create_table_sample(
        "hits.csv", "clone-notes", [["clone", "marker", "chromosome", "position"], *rows]
    )
    text = "".join(f'BAC : "{c}"\nPositive_STS "m{n % 4}"\n\n' for n, c in enumerate(clones))
    yield FileSample("hits.ace", "clone-notes", text)
    rows = [
        [name, 1 + n // 6, f"{n}.5", "FP"[n % 2]] for n, name in enumerate(_generate_names("m"))
    ]
    yield _create_table_sample("frame.fw", "clone-notes", rows, "\t")
    rows = [[clone, f"chr{1 + n // 6}", f"{n}.5", f"{n + 3}.5"] for n, clone in enumerate(clones)]
    headings = ["name", "group", "start", "end"]
    yield _create_table_sample("reference.csv", "reference-table", [headings, *rows])
    records = "".join(
        f'BAC : "{clone}"\nMap "ctg1" Ends Left {2 * n}.0\nMap "ctg1" Ends Right {2 * n + 5}.0\n'
        f'Gel_number 1\nBands {6 * n + 1} 6\nPositive_STS "m1"\n\n'
        for n, clone in enumerate(clones)
    )
    text = (
        f"// fpc project trial\n// Contigs 1  Clones {ITEM_COUNT}  Markers 1  Bands 72\n\n{records}"
        'Markerdata\n\nMarker_STS : "m1"\nAnchor_bin "1"\nAnchor_pos 2.5 F\n\n'
        'Contigdata 1\nCtg1 1/1/100 0:00 Ok 0 #\nChr_remark "" Pos -1.000\n'
    )
    cor = b"".join(int(band).to_bytes(2) for clone in clones for band in lanes[clone])
    yield FileSample("trial.fpc", "fpc", text, sidecars=((".cor", cor),))


def _generate_probe_samples():
    clones, probes = _generate_names("c"), [f"p{n}" for n in range(1, ITEM_COUNT + 1)]
    rows = [[clone, *_sample_calls("001")] for clone in clones]
    yield _create_table_sample("matrix.csv", "hybridizations", [["clone", *probes], *rows])
    rows = [[probe, *_sample_calls("--+")] for probe in probes]
    yield _create_table_sample("turned.csv", "hybridizations", [["probe", *clones], *rows])
    rows = [[clone, *_sample_calls(["0.1", "0.2", "0.15", "7.5", "8.25"])] for clone in clones]
    yield _create_table_sample("signals.csv", "hybridizations", [["clone", *probes], *rows])
    rows = [[clone, probe] for clone in clones for probe in _random.sample(probes, 2)]
    yield _create_table_sample("list.csv", "hybridizations", [["clone", "probe"], *rows])


def _generate_marker_samples():
    markers, individuals = _generate_names("m"), [f"plant{n}" for n in range(ITEM_COUNT)]
    groups = [1 + n // 6 for n in range(ITEM_COUNT)]
    cm = [f"{n % 6 * 4}.5" for n in range(ITEM_COUNT)]
    by_marker = [[marker, *_sample_calls("AAABBBH-")] for marker in markers]
    by_individual = list(zip(individuals, *(row[1:] for row in by_marker), strict=True))
    yield _create_table_sample("rows.csv", "genotypes", [["marker", *individuals], *by_marker])
    yield _create_table_sample(
        "columns.csv", "genotypes", [["individual", *markers], *by_individual]
    )
    yield _create_table_sample(
        "qtl.csv", "genotypes", [["id", *markers], ["", *groups], ["", *cm], *by_individual]
    )
    rows = [[row[0], groups[n], cm[n], *row[1:]] for n, row in enumerate(by_marker)]
    yield _create_table_sample("qtlr.csv", "genotypes", [["id", "", "", *individuals], *rows])
    parameters = (
        "population_type DH\npopulation_name p\ndistance_function kosambi\n"
        f"cut_off_p_value 0.0001\nnumber_of_loci {ITEM_COUNT}\n"
        f"number_of_individual {ITEM_COUNT}\n\n"
    )
    rows = [
        ["locus_name", *individuals],
        *([marker, *_sample_calls("AABBU")] for marker in markers),
    ]
    yield FileSample("mst.txt", "mstmap", parameters + _format_lines(rows, "\t"), "\t")
    header = f"name = p\npopt = F2\nnloc = {ITEM_COUNT}\nnind = {ITEM_COUNT}\n\n"
    yield FileSample("cross.loc", "loc", header + _format_lines(by_marker, " "))
    header = f"data type f2 intercross\n{ITEM_COUNT} {ITEM_COUNT} 0\n"
    rows = [[f"*{name}", "".join(calls)] for name, *calls in by_marker]
    yield FileSample("cross.raw", "mapmaker", header + _format_lines(rows, " "))
    fixed = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    sites = [["c1", 900 * n + 501, m, "A", "C", ".", "PASS", "."] for n, m in enumerate(markers)]
    rows = [[*site, "GT", *_sample_calls(["0/0", "0/1", "1/1", "./."])] for site in sites]
    version = ["##fileformat=VCFv4.2"]
    yield _create_table_sample(
        "cross.vcf", "vcf", [version, [*fixed, "FORMAT", *individuals], *rows], "\t"
    )
    yield _create_table_sample("sites.vcf", "vcf-positions", [version, fixed, *sites], "\t")
    rows = list(zip(markers, cm, strict=True))
    rows = [["group 1"], *rows[:6], ["group 2"], *rows[6:]]
    yield _create_table_sample("chart.mct", "genetic-map", rows, "\t")
    rows = zip(markers, groups, cm, strict=True)
    yield _create_table_sample("map.csv", "marker-positions", [["marker", "chr", "cM"], *rows])


def _build_cmap_rows(maps):
    rows = [
        [name, "90000.5", len(sites), number, int(number <= len(sites)), site, "0.0", 1, 1]
        for name, sites in maps.items()
        for number, site in enumerate([*sites, "90000.5"], 1)
    ]
    header = "#h CMapId ContigLength NumSites SiteID LabelChannel Position StdDev Coverage"
    enzyme = ["# Nickase Recognition Site 1:", "cttaag"]
    return [["# CMAP File Version:", "0.1"], enzyme, [*header.rsplit(" ", 7), "Occurrence"], *rows]


def _generate_optical_samples():
    from workbench.methods.optical.io.smap import COLUMNS as SMAP
    from workbench.methods.optical.io.xmap import COLUMNS as XMAP

    maps = {name: _sample_sizes(1000, 89000) for name in _generate_names("")[:5]}
    rows = [["# BNX File Version:", "1.2"], ["#1h LabelChannel", "LabelPositions[N]"]]
    for name, sites in maps.items():
        rows += [[0, name, "90000.5", "0.5", "12.5", 6], [1, *sites, "90000.5"]]
        rows += [["QX11", *_sample_sizes(3, 30)], ["QX12", *_sample_sizes(0, 9)]]
    yield _create_table_sample("molecules.bnx", "bnx", rows, "\t")
    yield _create_table_sample("maps.cmap", "cmap", _build_cmap_rows(maps), "\t")
    text = "".join(
        f"{n}\n\tSwaI\tS\t" + _format_lines([_sample_sizes(1, 60)], "\t") + "\n" for n in maps
    )
    yield FileSample("rmaps.maps", "rmaps", text, "\t")
    sizes = {name: _random.sample(range(900, 40000), 6) for name in maps}
    rows = [[name, sum(fragments), 6, *fragments] for name, fragments in sizes.items()]
    yield _create_table_sample("maligner.maps", "maligner", rows, "\t")
    elements = "".join(
        f'<RESTRICTION_MAP ID="{name}" ENZYME="SwaI">\n<FRAGMENTS>\n'
        + "".join(f'<F S="{size}"/>\n' for size in fragments)
        + "</FRAGMENTS>\n</RESTRICTION_MAP>\n"
        for name, fragments in sizes.items()
    )
    text = f"<RESTRICTION_MAPS_DOCUMENT>\n{elements}</RESTRICTION_MAPS_DOCUMENT>\n"
    yield FileSample("maps.xml", "xml", text)
    sites, pairs = _sample_sizes(1000, 89000), "".join(f"({n},{n})" for n in range(1, 7))
    ends = [sites[0], sites[-1]] * 2
    cmap_text = _format_lines(_build_cmap_rows(dict.fromkeys([1, 2], sites)), "\t")
    rows = [[n, n, 1, *ends, "+", "9.5", "6M", "90000.5", "90000.5", 1, pairs] for n in (1, 2)]
    rows = [["# XMAP File Version:", "0.2"], [f"#h {XMAP[0]}", *XMAP[1:]], *rows]
    yield _create_table_sample(
        "found.xmap", "xmap", rows, "\t", sidecars=(("_q.cmap", cmap_text), ("_r.cmap", cmap_text))
    )
    rows = [
        [n, n, 1, 1, *_sample_sizes(1, 9999, 4), "0.9", "deletion", n, n, -1, 1, 2, 1, 2]
        for n in (1, 2)
    ]
    rows = [["# SMAP File Version:", "0.4"], [f"#h {SMAP[0]}", *SMAP[1:]], *rows]
    yield _create_table_sample("changes.smap", "smap", rows, "\t")


def _generate_sequence_samples():
    def generate_bases():
        return (
            "".join(_sample_calls("ACGT", 54))
            + "AAGCTT\n"
            + "".join(_sample_calls("ACGT", 25))
            + "\n"
        )

    text = "".join(
        f">{name} a contig\n{generate_bases()}{generate_bases()}"
        for name in _generate_names("s")[:4]
    )
    yield FileSample("contigs.fasta", "contigs", text)
    yield FileSample(
        "genome.fa", "digest", text, options=(("enzyme", "HindIII"),), needs_format=True
    )
    yield FileSample(
        "clones.fa", "clone-digest", text, options=(("smallest_band", 20),), needs_format=True
    )
    positions = [
        (f"s{n % 3}", 1700 * n + 1501, name) for n, name in enumerate(_generate_names("m"))
    ]
    rows = [[name, contig, bp] for contig, bp, name in positions]
    yield _create_table_sample(
        "places.csv", "marker-positions", [["marker", "contig", "position"], *rows]
    )
    yield _create_table_sample(
        "ends.bed", "bed", [[c, bp, bp + 40, name, 0, "+"] for c, bp, name in positions], "\t"
    )
    rows = [[name, bp, 1 + n // 6, f"{n}.5"] for n, (_, bp, name) in enumerate(positions)]
    yield _create_table_sample(
        "allmaps.csv", "allmaps", [["Scaffold ID", "position", "LG", "cM"], *rows]
    )
    rows = [[*row, f"{2 * n}.25"] for n, row in enumerate(rows)]
    headings = ["contig", "position", "LG", "male", "female"]
    yield _create_table_sample("lepmap.tsv", "lepmap-positions", [headings, *rows], "\t")
    yield _create_table_sample("contigs.sizes", "lengths", [row[:2] for row in rows], "\t")
    rows = [[f"s{n}", 1, bp, 1, "W", name, 1, bp, "+"] for n, (_, bp, name) in enumerate(positions)]
    yield _create_table_sample("scaffolds.agp", "agp", rows, "\t")


def _generate_track_samples():
    genes = [
        (f"chr{1 + n // 6}", 900 * n + 101, name) for n, name in enumerate(_generate_names("g"))
    ]
    rows = [[chromosome, start - 1, start + 400, name] for chromosome, start, name in genes]
    yield _create_table_sample("genes.bed", "bed-track", rows, "\t", needs_format=True)
    rows = [
        [chromosome, "source", "gene", start, start + 400, ".", "+", ".", f"Name={name}"]
        for chromosome, start, name in genes
    ]
    yield _create_table_sample("genes.gff3", "gff", [["##gff-version 3"], *rows], "\t")


def _generate_outbred_samples():
    individuals = " ".join(f"i{number}" for number in range(ITEM_COUNT))
    header = f"data type outcross\n{ITEM_COUNT} {ITEM_COUNT} 0 0 0\n{individuals}\n"
    rows = [[f"*{name}", "D1.10", *_sample_calls(["a", "ab"])] for name in _generate_names("m")]
    yield FileSample("family.onemap", "onemap", header + _format_lines(rows, " "))


SAMPLES = [
    *_generate_clone_samples(),
    *_generate_probe_samples(),
    *_generate_marker_samples(),
    *_generate_optical_samples(),
    *_generate_sequence_samples(),
    *_generate_track_samples(),
    *_generate_outbred_samples(),
]
