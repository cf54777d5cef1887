"""Parts of a file name, ignoring a compression suffix."""

from pathlib import Path
from typing import Any

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def _strip_compression_suffix(path: Path) -> Path:
    return Path(path.stem) if path.suffix.lower() in COMPRESSION_SUFFIXES else path


def get_stem(path: Path) -> str:
    return _strip_compression_suffix(path).stem or path.resolve().name


def get_suffix(path: Path) -> str:
    return _strip_compression_suffix(path).suffix.lower()


def describe_sources(*paths: Path) -> dict[str, Any]:
    """Return the `name` and `sources` fields of the dataset that is read from `paths`."""
    name = get_stem(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    return {"name": name, "sources": tuple(path.name or get_stem(path) for path in paths)}
