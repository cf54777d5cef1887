"""A library with its fitted noise model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.core.array_types import BoolArray, FloatArray, TextArray
from workbench.core.datasets import to_text_array
from workbench.methods.clone_assembly.assembler.passes import CONFIDENT_JOIN_FACTOR, Assembly
from workbench.methods.clone_assembly.assembler.placement import NeighbourIndex
from workbench.methods.clone_assembly.joining.ends import compute_join_scores
from workbench.methods.clone_assembly.model.calibration import (
    AssemblyCalibration,
)
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clone_assembly.model.fingerprint_model import (
    CloneOverlaps,
    ContigScores,
    FingerprintModel,
)

QUESTIONABLE = "questionable"


def is_ignored(flaws: TextArray) -> BoolArray:
    """Return a mask of the clones that are shown in a contig but do not count in its joins."""
    return (flaws == QUESTIONABLE) | (flaws == "contaminated")


class JoinLandmarks(NamedTuple):
    markers: tuple[str, ...] = ()  # that hit clones of both ends
    locus: tuple[str, float] | None = None  # chromosome and bp at which both have clone ends


@dataclass(frozen=True, eq=False)
class FittedLibrary:
    model: FingerprintModel
    overlaps: CloneOverlaps
    usable: BoolArray  # per clone

    @cached_property
    def neighbours(self) -> NeighbourIndex:
        return NeighbourIndex(self.overlaps, len(self.usable))

    def score_contig(
        self, contig: Contig, flaws: TextArray, calibration: AssemblyCalibration
    ) -> tuple[ContigScores, FloatArray]:
        """Return the contig's scores and each join's score. `flaws` follows `contig.items`."""
        scores = self.model.score_contig(contig)
        confident_score = CONFIDENT_JOIN_FACTOR * calibration.threshold
        return scores, compute_join_scores(
            self.model, contig, scores.join_scores, confident_score, is_ignored(flaws)
        )

    def find_join_landmarks(self, first: Contig, second: Contig) -> JoinLandmarks:
        """Return the named evidence that two ends, as `extract_ends` gives them, share."""
        return JoinLandmarks()

    def find_suspects(self) -> tuple[int, ...]:
        """Return the clones that look like mixtures before any clone is placed."""
        return ()

    def classify_flaws(self, assembly: Assembly) -> TextArray:
        """Return each clone's flaw, or "". A method may override this to tell more kinds apart."""
        flaws = to_text_array(np.where(self.usable, "", "failed"))
        flaws[list(assembly.questionable)] = QUESTIONABLE
        flaws[list(assembly.chimeras)] = "chimeric"
        return flaws
