"""Unique names for the molecules of several runs, each of which is numbered from 1.

A run whose names are taken gets a suffix, as in 17_set2. Constraints refer to molecules by name, so
a run of an earlier map keeps its suffix, and no other run is given that suffix.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from workbench.core.array_types import FloatArray, TextArray
from workbench.core.datasets import to_text_array

LENGTH_TOLERANCE_BP = 10  # file formats may round lengths by this much
_SUFFIXED_NAME = re.compile(r"(.+)(_set\d+)")

RunLengths = dict[str, float]  # molecule name without suffix -> length in bp


def _split_suffix(name: str) -> tuple[str, str]:
    match = _SUFFIXED_NAME.fullmatch(name) if "_set" in name else None
    return (match[1], match[2]) if match else (name, "")


def group_by_run(names: TextArray, lengths: FloatArray) -> dict[str, RunLengths]:
    """Return the molecule lengths of each run, keyed by the run's suffix."""
    runs = defaultdict[str, RunLengths](dict)
    for (stem, suffix), length in zip(
        map(_split_suffix, names.tolist()), lengths.tolist(), strict=True
    ):
        runs[suffix][stem] = length
    return dict(runs)


def _find_matching_stems(first: RunLengths, second: RunLengths) -> set[str]:
    shared = first.keys() & second.keys()
    return {stem for stem in shared if abs(first[stem] - second[stem]) <= LENGTH_TOLERANCE_BP}


def is_same_run(first: RunLengths, second: RunLengths) -> bool:
    return 2 * len(_find_matching_stems(first, second)) > min(len(first), len(second))


def _iter_suffixes(first: str) -> Iterator[str]:
    yield first
    yield from (f"_set{number}" for number in count(2))


def assign_unique_names(
    datasets: Sequence[tuple[TextArray, FloatArray]],
    previous_runs: Mapping[str, RunLengths] | None = None,
    reserved: frozenset[str] = frozenset(),
) -> TextArray:
    """Return unique names for `datasets`, each given as (names, lengths).

    A new molecule never gets a name from `previous_runs` or `reserved`.
    """
    previous_runs, assigned, result = previous_runs or {}, set[str](), []
    taken = {*reserved, *(stem + suffix for suffix, run in previous_runs.items() for stem in run)}
    for names, lengths in datasets:
        renamed = {}
        for run_suffix, run in group_by_run(names, lengths).items():
            kept = {
                stem: stem + suffix
                for suffix, previous_run in previous_runs.items()
                if is_same_run(run, previous_run)
                for stem in _find_matching_stems(run, previous_run)
                if stem + suffix not in assigned
            }
            new_stems = run.keys() - kept.keys()
            free_suffix = next(
                candidate
                for candidate in _iter_suffixes(run_suffix)
                if taken.isdisjoint(stem + candidate for stem in new_stems)
            )
            run_names = kept | {stem: stem + free_suffix for stem in new_stems}
            assigned.update(run_names.values())
            taken.update(run_names.values())
            renamed.update({stem + run_suffix: name for stem, name in run_names.items()})
        result += [renamed[name] for name in names.tolist()]
    return to_text_array(result)
