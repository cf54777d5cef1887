"""Calls of an outbred family whose file states each marker's parental genotypes."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.core.errors import TRUNCATION_HINT, InputError
from workbench.methods.markers.datasets import A, B, Genotypes, H, encode_bitplanes
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.io.dataset_assembly import MarkerRows, create_genotypes

NULL_ALLELE = "o"
MISSING_CALLS = ("-", "--", ".", "..", "u", "uu", "na", "")


class TypedLocus(NamedTuple):
    line: int
    name: str
    parents: str  # the mother's and the father's alleles, such as "abxcd"
    calls: list[str]


@cache
def _build_codes(parents: str) -> tuple[dict[str, int], list[int]]:
    """Return each call's set of states, and for each set the A, H or B call that displays it."""
    codes, states = dict.fromkeys(MISSING_CALLS, 0), list(product(parents[:2], parents[3:]))
    phenotypes = ["".join(sorted(set(pair) - {NULL_ALLELE})) or NULL_ALLELE for pair in states]
    for state, (pair, phenotype) in enumerate(zip(states, phenotypes, strict=True)):
        spellings = {phenotype, phenotype[::-1], *(2 * phenotype,) * (len(phenotype) == 1)}
        spellings |= {f"{allele}-" for allele in pair} | {f"-{allele}" for allele in pair}
        for spelling in spellings:
            codes[spelling] = codes.get(spelling, 0) | 1 << state
    classes = sorted(set(phenotypes), key=lambda phenotype: (phenotype[0], phenotype[-1]))
    letters = {2: [A, H], 3: [A, H, B], 4: [A, H, H, B]}.get(len(classes), [A])
    displayed = [0] * 16
    for states_mask, state in product(range(16), range(4)):
        if states_mask >> state & 1:
            displayed[states_mask] |= letters[classes.index(phenotypes[state])]
    return codes, [call if call not in (A | B, A | H | B) else 0 for call in displayed]


def create_typed_genotypes(
    path: Path, loci: Sequence[TypedLocus], individuals: list[str], **fields: Any
) -> Genotypes:
    if not loci:
        raise InputError(path, "it holds no markers")
    inheritance, displayed = [], []
    for line, name, parents, calls in loci:
        if len(calls) != len(individuals):
            cause = f"{name} has {len(calls):,} calls for {len(individuals):,} individuals"
            raise InputError(path, cause + TRUNCATION_HINT * (len(calls) < len(individuals)), line)
        codes, display_calls = _build_codes(parents)
        try:
            inheritance.append(np.array([codes[call] for call in calls], np.uint8))
        except KeyError as error:
            cause = f'{name} has the call "{error.args[0][:20]}", which {parents} cannot give'
            raise InputError(path, cause, line) from error
        displayed.append(np.array(display_calls, np.uint8)[inheritance[-1]])
    markers = MarkerRows(
        np.array([locus.line for locus in loci]),
        [[locus.name for locus in loci]],
        encode_bitplanes(np.array(displayed)),
    )
    return create_genotypes(
        path, markers, individuals, cross=OUTBRED, inheritance_calls=np.array(inheritance), **fields
    )
