import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.errors import InputError, WorkbenchError
from workbench.io.text import iter_text_blocks
from workbench.methods.clones.library.digests import DigestProtocol, digest_sequence
from workbench.sequences import fasta, sites
from workbench.sequences.enzymes import RECOGNITION_SITES, parse_enzyme


def encode_bases(text):
    return np.frombuffer(text.encode(), np.uint8)


def find_sites_by_regex(sequence, site):
    def find_starts(motif):
        pattern = "".join(f"[{sites.IUPAC_BASES[code]}]" for code in motif)
        return {match.start() for match in re.finditer(f"(?={pattern})", sequence.upper())}

    reverse_site = fasta.reverse_complement(encode_bases(site)).tobytes().decode()
    return sorted(
        (dict.fromkeys(find_starts(reverse_site), -1) | dict.fromkeys(find_starts(site), 1)).items()
    )


@given(st.text("ACGTacgtN", max_size=200), st.text("ACGTRYNWB", min_size=1, max_size=4))
def test_sites_and_gaps_match_a_plain_search(sequence, site):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sites, "BLOCK_BASES", 7)
        result = sites.find_sites(encode_bases(sequence), site)
        gaps = sites.find_gaps(encode_bases(sequence))
    assert list(zip(*result, strict=True)) == find_sites_by_regex(sequence, site)
    assert gaps.tolist() == [list(match.span()) for match in re.finditer("N+", sequence)]


def test_the_longest_site_is_found_on_both_strands():
    result = sites.find_sites(encode_bases("G" + "A" * 32 + "T" * 32), "A" * 32)
    assert (result.start.tolist(), result.strand.tolist()) == ([1, 33], [1, -1])


def test_enzyme_is_parsed_from_name_or_site():
    assert all(parse_enzyme(name).name == name for name in RECOGNITION_SITES)
    assert parse_enzyme("Nt.BspQ1") == parse_enzyme("bspqi")
    assert parse_enzyme("cttaag;green_01").site == parse_enzyme("DLE1").site
    assert parse_enzyme("a^agctt")[1:] == parse_enzyme("Hind III")[1:] == ("AAGCTT", 1, 5)
    with pytest.raises(WorkbenchError, match="Give its site"):
        parse_enzyme("FooI")


def test_offset_cutter_cuts_in_both_orientations():
    bases = encode_bases("GCTCTTC" + "A" * 20 + "GAAGAGC")
    assert sites.find_cut_positions(bases, parse_enzyme("BspQI")).tolist() == [8, 23]


def test_capillary_digest_keeps_only_labelled_fragments():
    bases = encode_bases("A" * 20).tobytes().join([b"GGCC", b"GGCC", b"GGATCC", b"GAATTC", b"GGCC"])
    result = digest_sequence(
        np.frombuffer(bases, np.uint8), DigestProtocol("BamHI,EcoRI", "HaeIII", 1, 99)
    )
    assert sorted(zip(result.channel, result.size, strict=True)) == [
        (0, 23),
        (0, 26),
        (1, 23),
        (1, 26),
    ]
    reversed_bases = fasta.reverse_complement(np.frombuffer(bases, np.uint8))
    assert sorted(
        digest_sequence(reversed_bases, DigestProtocol("BamHI,EcoRI", "HaeIII", 1, 99)).size
    ) == [23, 23, 26, 26]


@given(
    st.dictionaries(st.text("abc>", min_size=1), st.text("ACGTNacgt", max_size=130), min_size=1),
    st.integers(20, 90),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_fasta_round_trips(tmp_path_factory, records, block, line_end, encoding):
    out, path = io.BytesIO(), tmp_path_factory.mktemp("fasta") / "s.fa"
    for name, bases in records.items():
        fasta.write_fasta(out, name, [encode_bases(bases[:block]), encode_bases(bases[block:])])
    path.write_bytes(out.getvalue().decode().replace("\n", line_end).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fasta, "iter_text_blocks", lambda path: iter_text_blocks(path, block))
        assert {r.name: r.bases.tobytes().decode() for r in fasta.read_fasta(path)} == records


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nACGT\n>b x\nAC\nAEC\n", "line 5: 'E' is not a DNA base"),
        ("My genome\n\n>a\nACGT\n>a\nAC\n", "line 5: a second sequence is named a"),
        ("ACGT" * 9 + "\n>a\nAC\n", "line 1: the first sequence has no header"),
        ("clone,size\n", "not a FASTA file"),
    ],
)
def test_bad_fasta_names_the_line(tmp_path, text, message):
    (tmp_path / "s.fa").write_text(text)
    with pytest.raises(InputError, match=message):
        list(fasta.read_fasta(tmp_path / "s.fa"))
