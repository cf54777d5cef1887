import gzip
import locale

import pytest

from tests.io.samples import SAMPLES, SENTINEL_NAME, serialize_imported
from tests.io.variants import MISREAD, REFUSED, build_xlsx, iter_outcomes
from workbench.core.errors import InputError
from workbench.io.tables import TABLE_SUFFIXES
from workbench.io.text import iter_text_blocks, read_text
from workbench.plugins.registry import load_method
from workbench.services.import_files import list_readers, read_files

SAMPLES_BY_FILE = {sample.file: sample for sample in SAMPLES}
READERS = {reader.name: reader for reader in list_readers()}
STRIDE = 5  # `python -m tests.benchmarks.files` tries them all
REQUIRED_KINDS = ("line ends", "encodings", "file names", "compressed", "workbooks")


def test_every_reader_has_a_sample():
    # An R/qtl2 bundle is a zip archive, so it has no text variants.
    assert {sample.reader for sample in SAMPLES} == set(READERS) - {"qtl2"}


@pytest.mark.parametrize("file", SAMPLES_BY_FILE)
def test_variant_matches_clean_file_or_is_rejected(file, tmp_path):
    sample = SAMPLES_BY_FILE[file]
    selection = slice(SAMPLES.index(sample) % STRIDE, None, STRIDE)
    for variant, outcome, details in iter_outcomes(sample, tmp_path, selection):
        assert outcome != MISREAD, (variant[:2], details)
        is_table = (
            READERS[sample.reader].suffixes == TABLE_SUFFIXES and variant.label != "line break"
        )
        if is_table or (variant.kind in REQUIRED_KINDS and sample.reader != "xml"):
            assert outcome != REFUSED, (variant[:2], details)


@pytest.mark.parametrize(
    "name", ["β-gal", "°C", "€", "é", "№1", "Müller", "5µl", "Ibáñez", "Größe", "b_é", "水稻" * 200]
)
def test_names_are_not_garbled(name, tmp_path):
    for text in (name, "".join(f"{name}{number}\n" for number in range(500))):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", *["cp1252"] * (name[0] not in "β№水")):
            (path := tmp_path / "names.txt").write_bytes(text.encode(encoding))
            assert read_text(path) == text


@pytest.mark.parametrize(
    ("page", "name"),
    [("cp1250", "Wrocław"), ("cp1251", "Омская7"), ("cp936", "水稻7"), ("cp932", "日本7")],
)
def test_local_code_page_is_used_and_reported(page, name, tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_bytes(f"clone,size\n{name},700\n".encode(page))
    for local_encoding, expected in {
        "utf-8": name.encode(page).decode("cp1252"),
        page: name,
    }.items():
        monkeypatch.setattr(
            locale, "getencoding", lambda local_encoding=local_encoding: local_encoding
        )
        imported = read_files([path])
        assert imported.datasets[0].names.tolist() == [expected]
        assert f'If "{expected}" is misspelt' in imported.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_non_ascii_text_late_in_a_long_line(encoding, tmp_path):
    text = "x" * 300_001 + "é" * 100_000
    (path := tmp_path / "t.txt").write_bytes(text.encode(encoding))
    assert read_text(path) == "".join(iter_text_blocks(path, 160_000)) == text


def test_an_encoding_that_changes_midway(tmp_path):
    (path := tmp_path / "t.txt").write_bytes("é\n".encode() + b"a\n" * 99 + b"\xe9\n")
    with pytest.raises(InputError, match="changes midway"):
        list(iter_text_blocks(path, 64))


def test_unrelated_table_is_not_read_as_bands(tmp_path):
    (path := tmp_path / "t.csv").write_text("chr,cM\n1,0.5\n1,4.5\n2,7.5\n")
    with pytest.raises(
        InputError, match=r"line 1: its headings \(chr, cM\) are not .* was a guess"
    ):
        read_files([path])


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("ends.bed", "1501", "NA", "line 1: 'NA' is not a place"),
        ("rows.csv", "m10", "", "line 2: the row of calls has no name"),
        ("columns.csv", "plant0", "", "line 2: the row of calls has no name"),
    ],
)
def test_invalid_first_row_is_reported(file, old, new, cause, tmp_path):
    sample = SAMPLES_BY_FILE[file]
    with pytest.raises(InputError, match=cause):
        sample.import_file(sample.write_files(tmp_path, sample.text.replace(old, new, 1)))


def test_base_pairs_with_thousands_separators(tmp_path):
    (path := tmp_path / "map.csv").write_text("marker;chr;bp\na;1;950\nb;1;12.345\nc;1;999.000\n")
    imported = read_files([path], format="marker-positions").datasets[0]
    assert imported.bp.tolist() == [950, 12_345, 999_000]


def test_mixed_line_ends_in_a_genotype_table(tmp_path):
    sample = SAMPLES_BY_FILE["rows.csv"]
    mixed = sample.text.replace("\n", "\r", 3).replace("\nm15", "\r\r\nm15")
    assert serialize_imported(
        sample.import_file(sample.write_files(tmp_path, mixed))
    ) == serialize_imported(sample.import_file(sample.write_files(tmp_path)))


@pytest.mark.parametrize(
    "file",
    [
        *("trial.fpc", "matrix.csv", "turned.csv", "rows.csv", "qtl.csv", "qtlr.csv", "mst.txt"),
        *("cross.loc", "cross.raw", "chart.mct", "map.csv", "molecules.bnx", "maps.cmap"),
        *("rmaps.maps", "maligner.maps", "maps.xml", "contigs.fasta"),
    ],
)
def test_duplicate_name_is_reported(file, tmp_path):
    sample = SAMPLES_BY_FILE[file]
    first = next(name for name in ("b10", "c10", "m10", "s10", "10") if name in sample.text)
    with pytest.raises(InputError, match=r"twice|second|too|also in line|are named|differs"):
        sample.import_file(sample.write_files(tmp_path, sample.text.replace(SENTINEL_NAME, first)))


@pytest.mark.parametrize("file", ["gel.bands", "wide.csv"])
def test_second_lane_of_a_clone_is_kept_and_reported(file, tmp_path):
    sample = SAMPLES_BY_FILE[file]
    imported = sample.import_file(
        sample.write_files(tmp_path, sample.text.replace(SENTINEL_NAME, "b10"))
    )
    assert "b10.2" in imported.datasets[0].names and "b10.2" in imported.notes[0]


@pytest.mark.parametrize(
    "file",
    [
        *("gel.bands", "trial.fpc", "rows.csv", "qtl.csv", "qtlr.csv", "mst.txt", "cross.loc"),
        *("cross.raw", "cross.vcf", "molecules.bnx", "maps.cmap", "maligner.maps", "maps.xml"),
        *("found.xmap", "changes.smap", "matrix.csv", "signals.csv"),
    ],
)
def test_truncated_record_is_reported(file, tmp_path):
    sample = SAMPLES_BY_FILE[file]
    kept = sample.text.split("Markerdata")[0]
    cut = {"trial.fpc": 300, "molecules.bnx": 90}.get(file, 16)
    with pytest.raises(InputError, match="cut off"):
        sample.import_file(sample.write_files(tmp_path, kept[:-cut]))


@pytest.mark.parametrize("file", ["long.csv.gz", "long.xlsx"])
def test_truncated_compressed_file_is_reported(file, tmp_path):
    text = SAMPLES_BY_FILE["long.csv"].text
    complete = gzip.compress(text.encode()) if "gz" in file else build_xlsx({"a": [text.split()]})
    (tmp_path / file).write_bytes(complete[:-40])
    with pytest.raises(InputError, match="cut off"):
        read_files([tmp_path / file])


@pytest.mark.parametrize("method", ["clones", "probes", "markers", "optical"])
def test_file_of_another_method_is_reported(method, tmp_path):
    readers = load_method(method).readers
    tables = {"clone-notes", "hybridizations", "marker-positions"}
    shared = tables if method in ("clones", "probes") else set()
    shared |= {"contigs", "digest", "clone-digest", "vcf-positions"}
    shared |= {"markers": {"reference-table"}, "optical": {"bed"}}.get(method, set())
    for sample in SAMPLES:
        if (
            READERS[sample.reader] not in readers
            and sample.reader not in shared
            and not sample.needs_format
        ):
            with pytest.raises(InputError, match="another kind of data"):
                read_files([sample.write_files(tmp_path)], readers)


def test_sidecar_file_resolves_to_its_main_file(tmp_path):
    path = SAMPLES_BY_FILE["trial.fpc"].write_files(tmp_path)
    assert serialize_imported(read_files([path.with_suffix(".cor"), path])) == serialize_imported(
        read_files([path])
    )
    path.unlink()
    with pytest.raises(InputError, match="the file that it belongs to is missing: FPC"):
        read_files([path.with_suffix(".cor")])


UNSUPPORTED_FILES = {
    "contacts/fly_40kb.mcool": "Hi-C",
    "contacts/yeast_reads.pairs.gz": "Hi-C",
    "contacts/yeast_w303_2kb.cool": "Hi-C",
    "markers/manuka_ped.csv": "pedigree",
    "markers/potato_tetraploid_head.csv": "tetraploid dosages",
}
FASTA_INDEX = "anchoring/silverside.fasta.fai"


def test_every_supported_real_file_imports(real_data):
    skipped = {real_data / name for name in UNSUPPORTED_FILES}
    for path in sorted(set(real_data.glob("*/*")) - skipped):
        if path.suffix != ".tsv":
            assert len(read_files([path]).datasets[0])


@pytest.mark.parametrize("name", UNSUPPORTED_FILES)
def test_unsupported_real_file_is_rejected_with_a_message(real_data, name):
    path = real_data / name
    assert path.is_file()
    with pytest.raises(InputError, match=path.name):
        read_files([path])


def test_fasta_index_is_not_read_as_fingerprints(real_data):
    assert read_files([real_data / FASTA_INDEX]).datasets[0].kind == "anchoring.lengths"
