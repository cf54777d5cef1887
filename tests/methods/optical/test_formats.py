import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.methods.optical.factories import assert_same_maps
from workbench.core.errors import InputError
from workbench.methods.optical.datasets import Molecules, ReferenceMaps, SiteMaps
from workbench.methods.optical.io import lines
from workbench.methods.optical.io.bnx import read_bnx, write_bnx
from workbench.methods.optical.io.cmap import read_cmap, write_cmap
from workbench.methods.optical.plugin import METHOD
from workbench.services.import_files import read_files

EXPECTED = SiteMaps.from_sites([[1500, 4000], [2000]], [9000, 7000], names=["7", "9"])
TEXTS = {
    "a.bnx": "# BNX File Version:\t1.2\n# Nickase Recognition Site 1:\tcttaag;green_01\n"
    "0\t7\t9000.0\t0.1\t15.5\t2\n1\t1500.0\t4000.0\t9000.0\nQX11\t3.5\t8.0\nQX12\t0.1\t0.2\n"
    "0\t9\t7000.0\t0.1\t12.0\t1\n1\t2000.0\t7000.0\nQX11\t9.0\nQX12\t0.3\n",
    "old.bnx": "# BNX File Version:\t0.1\n0\t7\t9000\n1\t1500\t4000\t9000\nQX01\t3\t8\n"
    "0\t9\t7000\n1\t2000\t7000\nQX01\t9\n",
    "a.cmap": "# hostname=x\n# CMAP File Version:\t0.1\n"
    "#h CMapId\tContigLength\tNumSites\tSiteID\tLabelChannel\tPosition\n"
    "7\t9000.0\t2\t1\t1\t1500.0\n7\t9000.0\t2\t2\t1\t4000.0\n7\t9000.0\t2\t3\t0\t9000.0\n"
    "9\t7000.0\t1\t1\t1\t2000.0\n9\t7000.0\t1\t2\t0\t7000.0\n",
    "three.maps": "7\n\tBamHI\tB\t1.5\t2.5\t5.0\n\n9\n\tBamHI\tB\t2.0\t5.0\n\n",
    "maligner.maps": "7\t9000\t3\t1500\t2500\t5000\n9\t7000\t2\t2000\t5000\n",
    "opgen.xml": '<RESTRICTION_MAPS_DOCUMENT>\n<RESTRICTION_MAP ID="7"><FRAGMENTS><F S="1500"/>'
    '<F S="2500"/><F S="5000"/></FRAGMENTS></RESTRICTION_MAP>\n<RESTRICTION_MAP ID="9"><FRAGMENTS>'
    '<F S="2000"/><F S="5000"/></FRAGMENTS></RESTRICTION_MAP>\n</RESTRICTION_MAPS_DOCUMENT>\n',
    "wisconsin.xml": "<maps>\n<restriction_map><name>7</name><map_block>1.5 2.5 5</map_block>"
    "</restriction_map>\n<restriction_map><name>9</name><map_block>2 5</map_block>"
    "</restriction_map>\n</maps>\n",
}
TABLES = [name for name in TEXTS if not name.endswith(".xml")]
RESAVED = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "spaces": lambda text: text.replace("\t", " ").encode(),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ",").encode(),
    "padded": lambda text: text.replace("\n", "\t\t\n\n").encode(),
    "titled": lambda text: f"My maps from Monday\n\n{text}".encode(),
}


def read_content(directory, name, content, **options):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_files([directory / name], METHOD.readers, options=options)


@pytest.mark.parametrize("name", TEXTS)
def test_every_format_gives_the_same_maps_also_gzipped(tmp_path, name):
    assert_same_maps(read_content(tmp_path, name, TEXTS[name]).datasets[0], EXPECTED)
    compressed = gzip.compress(TEXTS[name].encode())
    assert_same_maps(read_content(tmp_path, f"{name}.gz", compressed).datasets[0], EXPECTED)


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("variant", RESAVED)
def test_resaved_file_reads_the_same(tmp_path, name, variant):
    assert_same_maps(
        read_content(tmp_path, name, RESAVED[variant](TEXTS[name])).datasets[0], EXPECTED
    )


@pytest.mark.parametrize("name", TABLES)
def test_a_file_streams_in_blocks_of_any_size(tmp_path, monkeypatch, name):
    for size in (7, 40, 90):
        monkeypatch.setattr(lines, "BLOCK_BYTES", size)
        assert_same_maps(read_content(tmp_path, name, TEXTS[name]).datasets[0], EXPECTED)


@pytest.mark.parametrize("start", ["chr1\n\tSwaI\tS", "chr1\t12340000\t10000"])
def test_a_map_on_a_very_long_line_is_recognised(tmp_path, start):
    (dataset,) = read_content(
        tmp_path, "a.maps", start + ("\t1.234567" if "Swa" in start else "\t0001234") * 10_000
    ).datasets
    assert len(dataset.positions) == 9999


@pytest.mark.parametrize("name", ["a.bnx", "a.cmap"])
def test_a_bionano_file_saved_as_csv_reads_the_same(tmp_path, name):
    assert_same_maps(
        read_content(tmp_path, name, TEXTS[name].replace("\t", ",")).datasets[0], EXPECTED
    )


def test_xml_is_read_in_its_actual_encoding(tmp_path):
    text = '<?xml version="1.0" encoding="UTF-8"?>' + TEXTS["opgen.xml"].replace('"7"', '"café"')
    for encoding in ("utf-8", "utf-16", "cp1252"):
        assert read_content(tmp_path, "a.xml", text.encode(encoding)).datasets[0].names[0] == "café"


def test_a_bnx_gives_its_enzyme_and_quality(tmp_path):
    (dataset,) = read_content(tmp_path, "a.bnx", TEXTS["a.bnx"]).datasets
    assert dataset.enzyme == "cttaag"
    assert (dataset.snr.tolist(), dataset.label_snr.tolist()) == ([15.5, 12], [3.5, 8, 9])


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "cause"),
    [
        ("a.bnx", "4000.0", "4o00", 4, "not a number"),
        ("a.bnx", "4000.0", "1000.0", 4, "do not ascend"),
        ("a.bnx", "2000.0\t7000.0", "2000.0", 8, "cut off"),
        ("a.bnx", "0\t9\t", "0\t7\t", 7, "occurs twice"),
        ("a.cmap", "7\t9000.0\t2\t2\t1\t4000.0\n", "", 4, "as many sites"),
        ("a.cmap", "1\t2000.0", "1\t8000.0", 7, "outside its map"),
        ("three.maps", "\t2.0", "\t-2.0", 5, "negative"),
        ("three.maps", "\t2.0\t5.0", "\t99999999\t99999999", 5, "longer than the limit"),
        ("maligner.maps", "\t2000\t5000", "\t2000", 2, "as many sizes"),
        ("opgen.xml", "</RESTRICTION_MAPS_DOCUMENT>\n", "", 4, "XML is faulty"),
    ],
)
def test_bad_input_names_its_line_and_cause(tmp_path, name, old, new, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_content(tmp_path, name, TEXTS[name].replace(old, new))
    assert caught.value.line == line


@given(name=st.sampled_from(list(TEXTS)), data=st.data())
def test_corrupt_file_gives_valid_maps_or_an_input_error(tmp_path_factory, name, data):
    text = TEXTS[name]
    offset = data.draw(st.integers(0, len(text)))
    corrupt = (
        text[:offset]
        + data.draw(st.text("0-.\t\nx#", max_size=2))
        + text[offset + data.draw(st.integers(0, 30)) :]
    )
    try:
        (dataset,) = read_content(tmp_path_factory.mktemp("damaged"), name, corrupt).datasets
    except InputError:
        return
    assert (dataset.compute_intervals() >= 0).all()
    assert (dataset.positions <= dataset.lengths[dataset.map_indices] + 1).all()


@given(st.lists(st.lists(st.integers(1, 10**6), max_size=6), min_size=1, max_size=5))
def test_bnx_and_cmap_round_trip(tmp_path_factory, steps):
    sites = [np.cumsum(values) / 10 for values in [[5], *steps]]
    maps = SiteMaps.from_sites(sites, [values.max(initial=0) + 20 for values in sites])
    directory = tmp_path_factory.mktemp("written")
    write_bnx(directory / "a.bnx", maps)
    write_cmap(directory / "a.cmap", maps)
    assert_same_maps(read_bnx(directory / "a.bnx"), maps)
    assert_same_maps(read_cmap(directory / "a.cmap"), maps)


def test_key_file_applies_only_if_its_lengths_match(tmp_path):
    key = tmp_path / "a_key.txt"
    key.write_text(
        "# made by hand\nCompntId\tCompntName\tCompntLength\n7\tchr2\t9000\n9\tchrX\t7000\n"
    )
    assert read_content(tmp_path, "a.cmap", TEXTS["a.cmap"]).datasets[0].titles.tolist() == [
        "chr2",
        "chrX",
    ]
    key.write_text("7\tchr2\t9000\n9\tchrX\t7500\n")
    imported = read_content(tmp_path, "a.cmap", TEXTS["a.cmap"])
    assert not len(imported.datasets[0].titles)
    assert "line 2" in imported.notes[0]
    with pytest.raises(InputError, match="length of 7500"):
        read_content(tmp_path, "a.cmap", TEXTS["a.cmap"], key=str(key))


def test_several_molecule_files_form_one_dataset(tmp_path):
    for name in ("a.bnx", "old.bnx"):
        (tmp_path / name).write_text(TEXTS[name])
    imported = read_files(sorted(tmp_path.iterdir()), METHOD.readers)
    assert imported.datasets[0].names.tolist() == ["7", "9", "7_set2", "9_set2"]
    assert imported.notes


def test_sequence_is_digested_on_both_strands_with_its_gaps(tmp_path):
    text = f">chr1 a genome\n{'A' * 20}gctcttc{'N' * 30}GAAGAGC{'T' * 10}\n"
    (dataset,) = read_content(tmp_path, "a.fa", text, enzyme="Nt.BspQI").datasets
    assert (dataset.names.tolist(), dataset.positions.tolist()) == (["chr1"], [21, 58])
    assert dataset.gaps.tolist() == [[0, 27, 57]]
    with pytest.raises(InputError, match="name the enzyme"):
        read_content(tmp_path, "a.fa", text)


@pytest.mark.parametrize(
    ("name", "kind", "maps", "sites"),
    [
        ("ecoli_molecules.bnx", Molecules, 1065, 19_160),
        ("ecoli_consensus.cmap", ReferenceMaps, 2, 532),
        ("ecoli_k12_reference.valouev", ReferenceMaps, 1, 683),
        ("omtools_ecoli.xml", ReferenceMaps, 1, 683),
        ("maligner_ecoli_k12.maps", ReferenceMaps, 1, 494),
        ("rmaps_bamhi.maps", Molecules, 16_828, 120_017),
    ],
)
def test_real_files_are_recognised_among_all_formats(real_data: Path, name, kind, maps, sites):
    (dataset,) = read_files([real_data / "optical" / name]).datasets
    assert (type(dataset), len(dataset), len(dataset.positions)) == (kind, maps, sites)
