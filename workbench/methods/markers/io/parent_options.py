"""The options that name a file's parents, and their application to its samples."""

import re
from dataclasses import dataclass
from pathlib import Path

from workbench.core.errors import InputError
from workbench.core.formatting import format_count
from workbench.core.settings import Settings, define_setting
from workbench.io.names import format_name_list
from workbench.methods.markers.datasets import Genotypes
from workbench.methods.markers.genetics.crosses import OUTBRED
from workbench.methods.markers.io.families import arrange_families, interpret_parents
from workbench.methods.markers.io.pedigrees import Family, read_families
from workbench.plugins.interfaces import Imported

PARENT_NAME = re.compile(r"(?<![a-z])(parent|mother|father)(?![a-z]{2})", re.I)


@dataclass(frozen=True)
class ParentOptions(Settings):
    parents: str = define_setting(
        "",
        "Comma-separated sample names of the two parents; in an outbred cross, the mother first.",
    )
    pedigree: str = define_setting(
        "",
        "A pedigree file: PLINK's .fam, Lep-MAP3's, or a table of individual, mother and father.",
    )


def apply_parents(
    path: Path, data: Genotypes, options: ParentOptions, guess: bool = True
) -> Imported:
    """With `guess`, two samples that are named like parents are taken as such."""
    samples = data.individuals.tolist()
    if options.pedigree:
        families = read_families(Path(options.pedigree), samples)
        return Imported(
            (interpret_parents(arrange_families(data, families)),),
            notes=_describe_families(families, samples),
        )
    if not (options.parents or guess) or not (
        parents := _find_parents(path, samples, options.parents)
    ):
        return Imported((data,))
    offspring = {name: [index] for index, name in enumerate(samples) if index not in parents}
    if len(offspring) < 2:
        raise InputError(path, "it has fewer than two samples besides the parents")
    names = [samples[index] for index in parents]
    data = interpret_parents(
        arrange_families(data, [Family(" x ".join(names), parents[:1], parents[1:], offspring)])
    )
    roles = "mother and the father" if data.cross == OUTBRED else "parents A and B"
    return Imported((data,), notes=(f"{' and '.join(names)} are taken as the {roles}.",))


def _describe_families(families: list[Family], samples: list[str]) -> tuple[str, ...]:
    members = [
        member
        for family in families
        for member in (family.mother, family.father, *family.offspring.values())
    ]
    noun = "family" if len(families) == 1 else "families"
    offspring_count = sum(len(family.offspring) for family in families)
    notes = [f"The pedigree gives {offspring_count:,} offspring in {len(families):,} {noun}."]
    if replicated := {tuple(member) for member in members if len(member) > 1}:
        notes.append(
            f"The replicate samples of {format_count(len(replicated), 'individual')} are pooled."
        )
    used = {index for member in members for index in member}
    if unused := [name for index, name in enumerate(samples) if index not in used]:
        notes.append(f"In no family of the pedigree, and left out: {format_name_list(unused)}.")
    return tuple(notes)


def _find_parents(path: Path, samples: list[str], parent_list: str) -> list[int]:
    if not parent_list:
        matches = [index for index, name in enumerate(samples) if PARENT_NAME.search(name)]
        matches.sort(key=lambda index: "father" in samples[index].lower())
        return matches if len(matches) == 2 else []
    names = [name.strip() for name in parent_list.split(",")]
    if len(set(names)) != 2 or len(names) != 2 or not set(names) <= set(samples):
        examples = ", ".join(samples[:4])
        cause = f"--parents must name two of its samples ({examples}, ...), not {parent_list}"
        raise InputError(path, cause)
    return [samples.index(name) for name in names]
