"""Numbering of a job's stages, so that its displayed progress never goes back."""

from collections import Counter

from workbench.compute.jobs import COMPILING_STAGE, Progress


class StepCounter:
    """Counts each start of a stage as a step, and each repetition of a stage as a round."""

    def __init__(self) -> None:
        self._rounds: Counter[str] = Counter()
        self._last = Progress("")

    def label_progress(self, progress: Progress) -> Progress:
        """Return `progress` with its step and round in the stage's text."""
        stage, last = progress.stage, self._last
        if not stage or stage == COMPILING_STAGE:
            return progress
        if stage != last.stage or progress.total != last.total or progress.done < last.done:
            self._rounds[stage] += 1
        self._last = progress
        step, round_number = self._rounds.total(), self._rounds[stage]
        text = stage + f", round {round_number}" * (round_number > 1)
        return progress._replace(stage=f"{text} (step {step})" if step > 1 else text)
