"""Restriction, nicking and labelling enzymes, by name or by recognition site."""

import re
from typing import NamedTuple

from workbench.core.errors import WorkbenchError

MAX_SITE_LENGTH = 32  # bases; the search packs both strands into one 64-bit word

# ^ marks the cut in the top strand; (a/b) are the cuts in both strands, counted past the site.
RECOGNITION_SITES = {
    "AflII": "C^TTAAG",
    "AluI": "AG^CT",
    "ApaI": "GGGCC^C",
    "ApaLI": "G^TGCAC",
    "AscI": "GG^CGCGCC",
    "AvrII": "C^CTAGG",
    "BamHI": "G^GATCC",
    "BbvCI": "CCTCAGC(-5/-2)",
    "BglI": "GCCNNNN^NGGC",
    "BglII": "A^GATCT",
    "BsiWI": "C^GTACG",
    "BsmI": "GAATGC(1/-1)",
    "BspQI": "GCTCTTC(1/4)",
    "BsrDI": "GCAATG(2/0)",
    "BssSI": "CACGAG(-5/-1)",
    "BstYI": "R^GATCY",
    "ClaI": "AT^CGAT",
    "DLE-1": "CTTAAG",
    "DpnII": "^GATC",
    "DraI": "TTT^AAA",
    "EagI": "C^GGCCG",
    "EcoRI": "G^AATTC",
    "EcoRV": "GAT^ATC",
    "HaeIII": "GG^CC",
    "HindIII": "A^AGCTT",
    "HinfI": "G^ANTC",
    "KpnI": "GGTAC^C",
    "MboI": "^GATC",
    "MluI": "A^CGCGT",
    "MseI": "T^TAA",
    "MspI": "C^CGG",
    "NcoI": "C^CATGG",
    "NdeI": "CA^TATG",
    "NheI": "G^CTAGC",
    "NotI": "GC^GGCCGC",
    "PacI": "TTAAT^TAA",
    "PmeI": "GTTT^AAAC",
    "PstI": "CTGCA^G",
    "PvuII": "CAG^CTG",
    "RsaI": "GT^AC",
    "SacI": "GAGCT^C",
    "SalI": "G^TCGAC",
    "SapI": "GCTCTTC(1/4)",
    "Sau3AI": "^GATC",
    "SfiI": "GGCCNNNN^NGGCC",
    "SmaI": "CCC^GGG",
    "SpeI": "A^CTAGT",
    "SphI": "GCATG^C",
    "StuI": "AGG^CCT",
    "SwaI": "ATTT^AAAT",
    "TaqI": "T^CGA",
    "XbaI": "T^CTAGA",
    "XhoI": "C^TCGAG",
}
_SITE_PATTERN = re.compile(r"([ACGTRYKMBVDHSWN]*)(\^?)([ACGTRYKMBVDHSWN]*)(?:\((-?\d+)/(-?\d+)\))?")


class Enzyme(NamedTuple):
    name: str
    site: str
    cut: int  # bases from the start of the site to the cut in its own strand
    opposite_cut: int  # the same, to the cut in the opposite strand


def _normalize_name(name: str) -> str:
    """Map spellings such as Nt.BspQI, bspq1 and BspQ I to one key."""
    return re.sub(r"^n[tb]\.|[-_ ]", "", name.lower()).replace("1", "i")


_CANONICAL_NAMES = {_normalize_name(name): name for name in RECOGNITION_SITES}


def parse_enzyme(text: str) -> Enzyme:
    """Parse an enzyme name or site, ignoring the dye after a semicolon in Bionano files."""
    text = text.partition(";")[0].strip()
    name = _CANONICAL_NAMES.get(_normalize_name(text), text.upper())
    match = _SITE_PATTERN.fullmatch(RECOGNITION_SITES.get(name, name))
    site = match[1] + match[3] if match else ""
    if not match or not 2 <= len(site) <= MAX_SITE_LENGTH or not site.strip("N"):
        raise WorkbenchError(
            f"The enzyme {text!r} is not known. Give its site instead, as in A^AGCTT."
        )
    if match[4]:
        return Enzyme(name, site, len(site) + int(match[4]), len(site) + int(match[5]))
    cut = len(match[1]) if match[2] else len(site) // 2
    return Enzyme(name, site, cut, len(site) - cut)


def parse_enzymes(text: str) -> list[Enzyme]:
    """Parse a comma-separated list of enzymes."""
    return [parse_enzyme(part) for part in text.split(",") if part.strip()]
