import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.methods.clones.io.helpers import LIBRARIES, get_lanes, import_text, sort_bands
from workbench.core.errors import InputError
from workbench.methods.clones.io.band_scan import scan_bands
from workbench.methods.clones.io.formats import READERS
from workbench.services.import_files import read_files


@given(LIBRARIES, st.sampled_from(["{}", "{} {}", "{}\t{}\tgel 1"]), st.sampled_from(["", "\t9"]))
def test_any_library_round_trips(tmp_path_factory, library, name_line, extra_field):
    text = "".join(
        "\n".join([name_line.format(name, len(bands)), *(f"{b}{extra_field}" for b in bands)])
        + "\n-1\n\n"
        for name, bands in library.items()
    )
    (data,) = import_text(tmp_path_factory.mktemp("bands"), "g.bands", text).datasets
    assert get_lanes(data) == sort_bands(library)


@given(st.text('ab01-1., \n\t#"é', max_size=40))
def test_any_text_is_parsed_or_raises_input_error(tmp_path_factory, text):
    with contextlib.suppress(InputError):
        (data,) = import_text(tmp_path_factory.mktemp("bands"), "g.bands", text).datasets
        assert data.offsets[-1] == len(data.bands) and (data.bands >= 0).all()


def scan_reference(text):
    """Return the bands by the offset of each name line, and the offset of the first bad line."""
    clones, current_bands = {}, None
    for line in re.finditer(r"(?m)^[ \t]*([^\s#]\S*)", text):
        if current_bands is None:
            current_bands = clones[line.start(1)] = []
        elif re.fullmatch(r"-1([.,]0{0,2})?", line[1]):
            current_bands = None
        elif re.fullmatch(r"\d+([.,]\d{0,2})?|[.,]\d{1,2}", line[1]):
            current_bands.append(float(line[1].replace(",", ".")))
        else:
            return clones, line.start(1)
    return clones, -1


@given(
    st.lists(st.sampled_from(["a 2", "7", " 70,5", "8.25\t9", "-1", "-1.0", "-2", "#x", "", "1-"]))
)
def test_scan_matches_reference(lines):
    text = "\n".join(lines) + "\n"
    scan = scan_bands(text.encode())
    bands = [part.tolist() for part in np.split(scan.bands, scan.band_ends)[:-1]]
    assert (dict(zip(scan.name_starts, bands, strict=True)), scan.error_offset) == scan_reference(
        text
    )


def test_numeric_names_decimals_empty_lanes_and_repeats(tmp_path):
    imported = import_text(tmp_path, "g7.sizes", "12\n70,5\n60.25\n-1\nb 0 g2\n-1\n12\n5\n-1")
    assert get_lanes(imported.datasets[0]) == {"12": [60.25, 70.5], "b": [], "12.2": [5]}
    assert imported.datasets[0].gels.tolist() == ["g7", "g2", "g7"]
    assert "12.2" in imported.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n5\n-1\nb\n6\nc\n7\n-1\n", "line 6: expected a band .* found 'c'"),
        ("a\n5\n-1\nb 3\n6\n-1\n", "line 4: b declares 3 bands, but 1 follow"),
        ("a\n5\n-1\nb\n6\n", "line 4: no -1 closes b"),
        ("a\n12,345\n-1\n", "line 2: .* found '12,345'"),
        ("a\n" + "5\n" * 2001 + "-1\n", "over the limit of 2,000"),
    ],
)
def test_bad_files_name_the_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        import_text(tmp_path, "g.bands", text)


def test_project_directory_prefers_bands_to_sizes(tmp_path):
    for name, clone in (("Bands/2.bands", "b"), ("Bands/1.bands", "a"), ("Sizes/1.sizes", "a")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{clone}\n{len(name)}\n-1\n")
    assert list(get_lanes(read_files([tmp_path], READERS).datasets[0])) == ["a", "b"]
    with pytest.raises(InputError, match="differ in unit"):
        read_files(list(tmp_path.glob("*/1.*")), READERS)


def test_title_is_skipped_but_clone_is_not(tmp_path):
    rest = "b 1 g\n700\n-1\n"
    assert get_lanes(import_text(tmp_path, "g.bands", f"Gel of May\n\n{rest}").datasets[0]) == {
        "b": [700]
    }
    with pytest.raises(InputError, match=r"line 2: expected a band .* found 'b 1 g'"):
        import_text(tmp_path, "g.bands", f"a 2 g\n{rest}")
