"""The types of an anchored map's doubts, and the probabilities of those without log odds."""

from workbench.maps.doubts import DoubtType
from workbench.methods.anchoring.model.statistics import to_probability

MISASSEMBLY = DoubtType("misassembly", "conflict")
DISAGREEMENT = DoubtType("map_disagreement", "maps disagree")
POPULATION_DIFFERENCE = DoubtType("population_difference", "populations differ")
OVERLAP = DoubtType("contig_overlap", "overlap")
UNCERTAIN_ORIENTATION = DoubtType("uncertain_orientation", "unsure direction")
INVERTED_STRETCH = DoubtType("inverted_stretch", "inverted stretch")
BRIDGED_GROUPS = DoubtType("bridged_groups", "joined groups")
MISJOINED_MAP = DoubtType("misjoined_map", "misjoined map")

MAX_CONFLICT_PROBABILITY = 0.99  # cap, since the map may be wrong instead
DISPUTED_PROBABILITY = 0.3  # that a placement which one map contradicts is wrong
FALSE_JOIN_PROBABILITY = 0.05  # that the decision to join or split two groups is wrong


def compute_conflict_probability(log_odds: float) -> float:
    return min(float(to_probability(log_odds)), MAX_CONFLICT_PROBABILITY)
