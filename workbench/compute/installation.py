"""Facts about this installation: its code digest, launch command and kernel cache directory."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    override = os.environ.get("WORKBENCH_CACHE")
    return Path(override) if override else user_cache_path("contig-workbench", appauthor=False)


def is_cache_writable() -> bool:
    with suppress(OSError):
        get_cache_directory().mkdir(parents=True, exist_ok=True)
    return os.access(get_cache_directory(), os.W_OK)


@cache
def compute_code_digest() -> str:
    """Return a digest of the package source, independent of install path and line endings."""
    package = Path(__file__).parents[1]
    sources = sorted((path.relative_to(package).parts, path) for path in package.rglob("*.py"))
    texts = [(name, path.read_text("utf-8")) for name, path in sources]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:12]


def get_launch_command() -> list[str]:
    """Return the command that starts this installation, whether a bundle or a Python package."""
    bundled = getattr(sys, "frozen", False)
    return [sys.executable] if bundled else [sys.executable, "-P", "-m", "workbench"]
