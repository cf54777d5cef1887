"""The change in a map's score that a proposed edit would cause, from the clones around it."""

from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

import numpy as np

from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import FingerprintModel

EDIT_CONTEXT_CLONES = 100  # on each side of a change; these are rescored for its effect
QUICK_CONTEXT_LENGTHS = 2.5  # clone lengths on each side, for a first estimate
MAX_ESTIMATE_ERROR = 10.0  # an estimate nearer to zero is recomputed in the full context


class EditGains:
    """Gains are natural log ratios, cached for as long as their contig is unchanged."""

    def __init__(self, model: FingerprintModel) -> None:
        self.model = model
        self._gains: WeakKeyDictionary[Contig, dict[Hashable, float]] = WeakKeyDictionary()

    def compute_split_gain(self, contig: Contig, cut: int) -> float:
        def compute_gain(margin: int) -> float:
            low, high = contig.middle[cut - 1 : cut + 1]
            first, last = self._find_context(contig, low, high, margin)
            return -self._compute_union_gain(contig[first:cut], contig[cut:last])

        return self._get_gain(contig, ("split", cut), compute_gain)

    def compute_removal_gain(self, contig: Contig, index: int) -> float:
        def compute_gain(margin: int) -> float:
            middle = contig.middle[index]
            first, last = self._find_context(contig, middle, middle, margin)
            others = contig[np.delete(np.arange(first, last), index - first)]
            return self._score_contig(others) - self._score_contig(contig[first:last])

        return self._get_gain(contig, ("remove", index), compute_gain)

    def compute_merge_gain(self, kept: Contig, added: Contig) -> float:
        """`added` is already in the frame of `kept`, and may be a single clone."""

        def compute_gain(margin: int) -> float:
            low, high = sorted([max(kept.left, added.left), min(kept.right, added.right)])
            parts = (
                part[slice(*self._find_context(part, low, high, margin))] for part in (kept, added)
            )
            return self._compute_union_gain(*parts)

        key = "merge", hash(added.items.tobytes()), added.left
        return self._get_gain(kept, key, compute_gain)

    def _get_gain(self, contig: Contig, key: Hashable, compute: Callable[[int], float]) -> float:
        gains = self._gains.setdefault(contig, {})
        if key not in gains:
            estimate = compute(0)
            is_decisive = abs(estimate) > MAX_ESTIMATE_ERROR
            gains[key] = estimate if is_decisive else compute(EDIT_CONTEXT_CLONES)
        return gains[key]

    def _find_context(
        self, contig: Contig, low: float, high: float, margin: int
    ) -> tuple[int, int]:
        radius = QUICK_CONTEXT_LENGTHS * self.model.typical_clone_length
        first, last = np.searchsorted(contig.middle, [low - radius, high + radius])
        return max(int(first) - margin, 0), min(int(last) + margin, len(contig))

    def _score_contig(self, contig: Contig) -> float:
        return self.model.score_contig(contig).score if len(contig) else 0.0

    def _compute_union_gain(self, first: Contig, second: Contig) -> float:
        union = Contig.from_parts([first, second])
        return self._score_contig(union) - self._score_contig(first) - self._score_contig(second)
