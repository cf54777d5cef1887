"""The sentences that name the markers and reference positions behind a join."""

from workbench.io.names import format_name_list
from workbench.methods.clone_assembly.joining.ends import extract_ends
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly


def format_landmarks(scored: ScoredAssembly, end_pair: tuple[int, int]) -> str:
    """Return sentences to append to an explanation, each after a space; "" without landmarks."""
    model = scored.fitted.model
    sides = (extract_ends(model, [scored.contigs[end // 2]])[end % 2] for end in end_pair)
    landmarks, text = scored.fitted.find_join_landmarks(*sides), ""
    if landmarks.markers:
        text += f" Both sides are hit by {format_name_list(landmarks.markers)}."
    if landmarks.locus:
        chromosome, bp = landmarks.locus
        text += (
            f" Both sides have clone ends near {bp / 1e6:.2f} Mb on {chromosome} of the reference."
        )
    return text
