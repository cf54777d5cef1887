import pytest

from tests.io.oversized import MEGABYTE, iter_oversized_files
from workbench.core.errors import InputError
from workbench.io import text
from workbench.services.import_files import read_files


def test_small_file_with_huge_content_is_rejected(tmp_path, monkeypatch):
    """`python -m tests.benchmarks.files limits` repeats this under a memory limit."""
    monkeypatch.setattr(text, "RATIO_EXEMPT_BYTES", MEGABYTE)
    for name, content, error_pattern in iter_oversized_files():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=error_pattern):
            read_files([tmp_path / name])


def test_text_file_over_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 100)
    (tmp_path / "long.csv").write_text("clone,size\n" + "a,700\n" * 20)
    with pytest.raises(InputError, match="more than the limit"):
        read_files([tmp_path / "long.csv"])
