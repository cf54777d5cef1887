"""Formatting of numbers and names in messages."""

import math
import re

import numpy as np

from workbench.core.array_types import TextArray

LN_10 = math.log(10)  # scores are computed in natural logs and displayed in log10
LOG_RATIO_LABEL = "log10 likelihood ratio"


def format_count(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def format_percent(probability: float) -> str:
    """Format `probability` as a percentage that is never rounded to 0% or 100%."""
    if math.isnan(probability):
        return ""
    if probability < 0.001 or probability > 0.999:
        return "under 0.1%" if probability < 0.5 else "over 99.9%"
    return f"{probability:.0%}" if 0.02 <= probability <= 0.98 else f"{probability:.1%}"


def format_flaw_counts(title: str, flaws: TextArray) -> list[str]:
    """Return a note such as "Flagged clones: 3 chimeric, 1 failed.", or an empty list."""
    counts = zip(*np.unique(flaws[flaws != ""], return_counts=True), strict=True)
    listed = ", ".join(f"{count:,} {flaw}" for flaw, count in counts)
    return [f"{title}: {listed}."] if listed else []


def get_natural_sort_key(name: str) -> tuple[str, str]:
    """Return a key that sorts chr2 before chr10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name
