"""The figures of docs/anchoring.md.

python -m tests.benchmarks.anchoring set genome [FIELD=VALUE]... [--seed N]
python -m tests.benchmarks.anchoring doubts genome [FIELD=VALUE]... [--seed N] [--runs N]
python -m tests.benchmarks.anchoring against FOLDER OTHER.agp
python -m tests.benchmarks.anchoring cost genome [FIELD=VALUE]... [--seed N]
"""

import subprocess
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import click
import numpy as np

from tests.benchmarks.command_cost import WORKBENCH, measure_command
from tests.methods.anchoring.factories import accept_doubts, add_anchored_map, create_project
from workbench.compute.jobs import Job
from workbench.maps.patches import apply_patch
from workbench.methods.anchoring.simulation.evaluation import evaluate_anchoring
from workbench.services.export_map import export
from workbench.simulation.truth import TRUTH_FILE, ItemLocus, from_locus_table, read_truth

seed_option = click.option("--seed", default=21)
design_arguments = click.argument("design", nargs=-1, required=True)
CHANCE_EDGES = [0.25, 0.5, 0.8, 0.95]
CONFIDENCE_EDGES = [0, 0.6, 0.9, 0.99, 1.01]


@click.group()
def main():
    pass


@contextmanager
def run_simulation(design, seed):
    with tempfile.TemporaryDirectory() as name:
        command = [*WORKBENCH, "simulate", design[0], name, *design[1:], "--seed", str(seed)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        yield Path(name)


def list_input_files(directory):
    return sorted(
        path for path in directory.iterdir() if path.suffix in (".fasta", ".csv", ".cmap")
    )


def print_metrics(title, map, directory):
    metrics = evaluate_anchoring(map, directory / TRUTH_FILE)
    print(f"{title:<22}", *(f"{name}={value}" for name, value in metrics.items()))


@main.command("set")
@design_arguments
@seed_option
def evaluate_set(design, seed):
    """With all maps, before and after accepting the conflicts, and with each kind alone."""
    with (
        run_simulation(design, seed) as directory,
        create_project(directory, *list_input_files(directory)) as project,
    ):
        genetic = [map.name for map in project.maps]
        has_optical = (directory / "optical.cmap").exists()
        if genetic and has_optical:
            for title, excluded in (("genetic", ["optical"]), ("optical", genetic)):
                map = add_anchored_map(project, dict.fromkeys(excluded, 0))
                print_metrics(f"{title} alone", map, directory)
                print(" " * 22, format_calibration(map, directory))
        print_metrics("all maps", map := add_anchored_map(project), directory)
        print(" " * 22, format_calibration(map, directory))
        print_metrics("conflicts accepted", map := accept_doubts(project, map), directory)
        print_metrics(
            "and inverted stretches", accept_doubts(project, map, "inverted stretch"), directory
        )


@main.command("doubts")
@design_arguments
@seed_option
@click.option("--runs", default=6)
def calibrate_doubts(design, seed, runs):
    """The mean chance of each kind of doubt, and how often the map was really wrong there."""
    outcomes = defaultdict(list)
    for run in range(runs):
        with (
            run_simulation(design, seed + run) as directory,
            create_project(directory, *list_input_files(directory)) as project,
        ):
            for doubt, is_real in judge_doubts(project, add_anchored_map(project), directory):
                outcomes[doubt.kind, np.digitize(doubt.chance, CHANCE_EDGES)].append(
                    (doubt.chance, is_real)
                )
    for (kind, _), entries in sorted(outcomes.items()):
        chance, fraction = np.mean(entries, axis=0)
        print(f"{kind:<20}{len(entries):>4} given {chance:.2f}: {fraction:.2f}")


def judge_doubts(project, map, directory):
    """A conflict is real in a misassembled contig; another doubt, if its edit adds right bases."""

    def count_right_bases(state):
        metrics = evaluate_anchoring(state, directory / TRUTH_FILE)
        return metrics["anchored"] * metrics["ordered_and_oriented"]

    misassembled = {name.rpartition(":")[0] for name in read_truth(directory / TRUTH_FILE)}
    baseline = count_right_bases(map)
    for doubt in project.get_analyzer(map).find_doubts(map, Job(1)):
        if doubt.kind == "conflict":
            yield doubt, doubt.names[0] in misassembled
        elif doubt.create_edit:
            yield (
                doubt,
                count_right_bases(apply_patch(map, doubt.create_edit(map).patch)[0]) > baseline,
            )


def format_calibration(map, directory):
    """Return the fraction of correctly ordered joins of error-free contigs, by confidence."""
    truth, confidences, is_correct = read_truth(directory / TRUTH_FILE), [], []
    for rows in map.get_rows_by_group().values():
        locations = [
            truth.get(name, ItemLocus("", np.nan, np.nan, "", "")) for name in map.names(rows)
        ]
        steps = np.diff([location.middle for location in locations])
        same = np.array([a.group == b.group for a, b in pairwise(locations)])
        is_valid = np.isfinite(steps)
        confidences += map.placements.confidence[rows[1:]][is_valid].tolist()
        is_correct += (same & (np.sign(steps) == np.sign(np.nanmedian(steps))))[is_valid].tolist()
    kind = np.digitize(confidences, CONFIDENCE_EDGES)
    confidences = np.array(confidences)
    is_correct = np.array(is_correct)
    return "; ".join(
        f"{mask.sum()} joins given {confidences[mask].mean():.3f}: {is_correct[mask].mean():.3f}"
        for mask in kind == np.unique(kind)[:, None]
    )


def read_agp_map(agp, unknown="?", expected_contigs=None):
    """Return the multi-component objects, or the one that holds most of `expected_contigs`."""
    rows = [line.split("\t") for line in agp.read_text().splitlines() if not line.startswith("#")]
    rows = [row for row in rows if row[4] == "W" and row[0].removeprefix("unplaced_") != row[5]]
    if expected_contigs:
        objects = [row[0] for row in rows if row[5] in expected_contigs]
        rows = [row for row in rows if row[0] == max(set(objects), key=objects.count)]
    table = {
        r[5]: ItemLocus(r[0], int(r[1]), int(r[2]), r[8].replace("?", unknown), "") for r in rows
    }
    return from_locus_table(table, "anchoring")


@main.command("against")
@click.argument("directory", type=Path)
@click.argument("agp", type=Path)
def compare_with_agp(directory, agp):
    """Another program's AGP file for a simulation, and ours from the genetic maps alone."""
    theirs = read_agp_map(agp)
    expected_contigs = set(theirs.items.tolist()) if len(theirs.groups) == 1 else None
    with tempfile.TemporaryDirectory() as name:
        files = [path for path in list_input_files(directory) if path.suffix != ".cmap"]
        with create_project(Path(name), *files) as project:
            export(project, add_anchored_map(project), ours := Path(name) / "ours.agp")
            export(
                project,
                add_anchored_map(project, least_orientation=0.5),
                bold := Path(name) / "b.agp",
            )
        for title, path in (("theirs", agp), ("ours", ours), ("ours at 0.5", bold)):
            print_metrics(title, read_agp_map(path, "?", expected_contigs), directory)
            print_metrics(f"{title}, ? as +", read_agp_map(path, "+", expected_contigs), directory)


@main.command("cost")
@design_arguments
@seed_option
def measure_cost(design, seed):
    """Each command from the files to the exports."""
    with run_simulation(design, seed) as directory:
        path = str(directory / "project.cwb")
        commands = {
            "import": ["import", *map(str, list_input_files(directory)), "-o", path],
            "anchor": ["anchor", path],
            **{
                n: ["export", path, str(directory / f"out.{n}")]
                for n in ("agp", "fa", "chain", "txt")
            },
        }
        costs = {
            title: measure_command([*WORKBENCH, *arguments])
            for title, arguments in commands.items()
        }
    for title, cost in costs.items():
        print(f"{title:<8}{cost}")
    print(f"{'all':<8}{sum(cost.seconds for cost in costs.values()):.1f} s of CPU")


if __name__ == "__main__":
    main()
