"""The provenance notes of an optical assembly."""

from workbench.core.arrays import compute_n50
from workbench.methods.optical.assembly.map_builder import AssemblyBuild
from workbench.methods.optical.assembly.result import OpticalAssemblyResult
from workbench.methods.optical.review.notes import format_input_notes, format_noise_note


def format_assembly_notes(build: AssemblyBuild) -> list[str]:
    result = build.map.get_model(OpticalAssemblyResult)
    last_round, max_rounds = result.rounds[-1], result.settings.most_rounds
    notes = []
    if build.resumed_round is not None:
        notes.append(
            f"Went on from round {build.resumed_round} of an earlier run that was stopped."
        )
    if last_round.round == max_rounds:
        notes.append(
            f"Stopped at the limit of {max_rounds} rounds; more might give longer contigs."
        )
    if build.reference is not None and not last_round.covered_mb > 0:
        notes.append("No contig matches the reference. Check that it is of this genome and enzyme.")
    notes += [format_noise_note(result.noise), _format_size_note(result)]
    return notes + format_input_notes(build.molecules, build.flaws, build.reference)


def _format_size_note(result: OpticalAssemblyResult) -> str:
    lengths, circular_count = result.contigs.lengths, int(result.contigs.circular.sum())
    circular_text = f"; {circular_count} circular" if circular_count else ""
    return (
        f"{len(result.rounds)} rounds gave {lengths.sum() / 1e6:,.2f} Mb of consensus, with an "
        f"N50 of {compute_n50(lengths) / 1e6:,.2f} Mb{circular_text}."
    )
