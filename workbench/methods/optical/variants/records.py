"""Variants, called or imported, and the curator's decisions on them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import IntArray
from workbench.core.datasets import Dataset
from workbench.maps.doubts import Decision, Doubt, DoubtType
from workbench.maps.model import NO_ROWS, Map

INSERTION, DELETION, DUPLICATION = "insertion", "deletion", "duplication"
INVERSION, TRANSLOCATION = "inversion", "translocation"
GAINED_SITE, LOST_SITE = "gained site", "lost site"
HOMOZYGOUS, HETEROZYGOUS, UNKNOWN = "homozygous", "heterozygous", "unknown"
OTHER_VARIANT = "other variant"
VARIANT_TYPES = {  # stored identifier -> `Variant.kind`
    "insertion": INSERTION,
    "deletion": DELETION,
    "duplication": DUPLICATION,
    "inversion": INVERSION,
    "translocation": TRANSLOCATION,
    "site_gain": GAINED_SITE,
    "site_loss": LOST_SITE,
    "other": OTHER_VARIANT,
}
TANDEM, INVERTED, TANDEM_ARRAY = "tandem", "inverted", "array"  # values of `Variant.subtype`
_VARIANT_TYPE_IDS = {kind: identifier for identifier, kind in VARIANT_TYPES.items()}
VARIANT_DOUBT_KIND = DoubtType("variant", "variant")
ABSENT = -1
# How far a variant may differ from the one on which a decision was made, and still inherit it.
POSITION_TOLERANCE_BP = 50e3
SITE_TOLERANCE_BP = 1e3  # for a gained or lost site
RELATIVE_SIZE_TOLERANCE = 0.2


@dataclass(frozen=True)
class VariantFlank:
    """A matched site on one side of a variant. Sites and entries count from 1, as in the files."""

    reference: str  # the id of its contig
    bp: float
    site: int = ABSENT
    contig_bp: float = ABSENT
    contig_site: int = ABSENT
    entry: int = ABSENT  # of the alignment of contig and reference
    arm: int = 0  # of a junction: -1 if the part left of this site is joined, 1 if the right


@dataclass(frozen=True, eq=False)
class Variant:
    """A variant lies between its two flanks, which may be on two contigs of the reference."""

    kind: str  # a value of VARIANT_TYPES
    first: VariantFlank
    second: VariantFlank
    size: float  # bp, never negative; 0 where it has none
    contig: str
    zygosity: str = UNKNOWN
    confidence: float = float("nan")
    other_allele: float = 0.0  # the change in bp that the opposing molecules show
    supporting: IntArray = field(default_factory=NO_ROWS.copy)  # molecules
    opposing: IntArray = field(default_factory=NO_ROWS.copy)
    file_type: str = ""  # the type name in an imported file
    allele_fraction: float = float("nan")
    subtype: str = ""  # TANDEM or INVERTED for a duplication; TANDEM_ARRAY for an indel in one

    @property
    def label(self) -> str:
        """The kind with its subtype, as shown to the user."""
        if self.subtype == TANDEM_ARRAY:
            return "array expansion" if self.change > 0 else "array contraction"
        return f"{self.subtype} {self.kind}".strip()

    @property
    def change(self) -> float:
        return {DELETION: -1, INSERTION: 1, DUPLICATION: 1}.get(self.kind, 0) * self.size

    @property
    def extent(self) -> tuple[float, float]:
        """The most likely range of the reference: centred between the flanks, and within them."""
        if self.kind == TRANSLOCATION or self.second.bp < 0:
            return self.first.bp, self.first.bp
        left, right = sorted([self.first.bp, self.second.bp])
        sizes = {DELETION: self.size, INVERSION: self.size, DUPLICATION: self.size, INSERTION: 0}
        length = min(sizes.get(self.kind, right - left), right - left)
        return (left + right - length) / 2, (left + right + length) / 2

    @property
    def title(self) -> str:
        """The name of its doubt."""
        first, second = (f"{flank.reference}:{flank.bp:.0f}" for flank in (self.first, self.second))
        return f"{self.family} {first} to {second}, {self.size:.0f} bp"

    @property
    def family(self) -> str:
        """Two variants of one family at about the same position may be the same variant."""
        arms = f" {'LR'[self.first.arm > 0]}{'LR'[self.second.arm > 0]}"
        return "imported " * bool(self.file_type) + self.kind + arms * (self.kind == TRANSLOCATION)

    @property
    def key(self) -> "VariantKey":
        arms = "LR"[self.first.arm > 0] + "LR"[self.second.arm > 0]
        return VariantKey(
            "imported" if self.file_type else "called",
            _VARIANT_TYPE_IDS[self.kind],
            arms if self.kind == TRANSLOCATION else "",
            self.first.reference,
            f"{self.first.bp:.0f}",
            self.second.reference,
            f"{self.second.bp:.0f}",
            f"{self.size:.0f}",
        )

    def to_doubt(self, why: str = "", rows: IntArray = NO_ROWS) -> Doubt:
        """Return the doubt on which a decision about this variant is recorded."""
        probability = 1 - self.confidence if self.confidence >= 0 else 0.5
        names, proposal = (self.title,), "Accept the variant"
        return Doubt(
            VARIANT_DOUBT_KIND,
            why,
            probability,
            1,
            rows,
            names,
            proposal,
            None,
            key_fields=self.key,
        )


class VariantKey(NamedTuple):
    """The fields under which a decision on a variant is stored, in their stored order."""

    origin: str  # "called" or "imported"
    type_id: str  # a key of VARIANT_TYPES
    arms: str  # of a translocation, as in "LR"
    first_reference: str
    first_bp: str
    second_reference: str
    second_bp: str
    size_bp: str

    @property
    def category(self) -> tuple[str, ...]:
        """Two variants can be the same only if this is equal."""
        # A duplication is an insertion whose source was recognised.
        type_id = "insertion" if self.type_id == "duplication" else self.type_id
        return self.origin, type_id, self.arms, self.first_reference, self.second_reference


@dataclass(frozen=True, eq=False, kw_only=True)
class ImportedVariants(Dataset):
    kind = "optical.variants"
    noun = "structural variants"

    variants: tuple[Variant, ...]


def measure_reference_extents(variants: Sequence[Variant]) -> dict[str, float]:
    """Return the last position that `variants` name on each contig, by ascending contig id."""
    extents: dict[str, float] = {}
    for variant in variants:
        for flank in (variant.first, variant.second):
            if flank.bp >= 0:
                extents[flank.reference] = max(extents.get(flank.reference, 1), flank.bp + 1)
    return {name: extents[name] for name in sorted(extents, key=lambda name: (len(name), name))}


def match_decisions(variants: Sequence[Variant], map: Map) -> list[str]:
    """Return "accepted", "rejected" or "" for each variant.

    An edit or a rebuild may move a variant's flanks by a site or two, so each decision goes to the
    variant that is most similar to the one it was made on.
    """
    decisions, members = [""] * len(variants), defaultdict(list)
    if not map.reviews:
        return decisions
    for index, variant in enumerate(variants):
        members[variant.key.category].append(index)
    coordinates = np.reshape(
        [(variant.first.bp, variant.second.bp, variant.size) for variant in variants], (-1, 3)
    )
    for key, decision in map.reviews.items():
        type_id, *key_fields = key.split("\t")
        if type_id != VARIANT_DOUBT_KIND.id or decision == Decision.SKIPPED:
            continue
        parsed = VariantKey(*key_fields)
        candidates = np.array(members[parsed.category], int)
        recorded = np.array([parsed.first_bp, parsed.second_bp, parsed.size_bp], float)
        is_site = VARIANT_TYPES.get(parsed.type_id) in (GAINED_SITE, LOST_SITE)
        tolerance = SITE_TOLERANCE_BP if is_site else POSITION_TOLERANCE_BP
        if VARIANT_TYPES.get(parsed.type_id) in (INSERTION, DUPLICATION):
            tolerance += recorded[2]  # an insertion may lie anywhere within the duplicated range
        tolerances = tolerance, tolerance, RELATIVE_SIZE_TOLERANCE * recorded[2] + 1
        distances = np.abs((coordinates[candidates] - recorded) / tolerances).max(axis=1, initial=0)
        if (distances <= 1).any():
            index = candidates[np.argmin(distances)]
            decisions[index] = map.reviews.get(variants[index].to_doubt().key, decision)
    return [decision * (decision != Decision.SKIPPED) for decision in decisions]


def drop_rejected(variants: Sequence[Variant], map: Map) -> list[Variant]:
    decided = zip(variants, match_decisions(variants, map), strict=True)
    return [variant for variant, decision in decided if decision != Decision.REJECTED]
