"""The figures of docs/clones.md.

python -m tests.benchmarks.clones set hicf [FIELD=VALUE]... [--seed N]...
python -m tests.benchmarks.clones baseline hicf
python -m tests.benchmarks.clones review agarose
python -m tests.benchmarks.clones real BANDS TRUTH.tsv [--shuffle SEED]
"""

import tempfile
import time
from itertools import pairwise
from pathlib import Path

import click
import numpy as np

from tests.benchmarks.command_cost import WORKBENCH, measure_command
from tests.methods.clones.libraries import (
    assemble_library,
    inject_errors,
    measure_calibration,
    rank_errors,
    simulate_library,
)
from workbench.compute.jit import kernel
from workbench.compute.jobs import Job
from workbench.methods.clones.fitting.estimation import screen_overlaps
from workbench.methods.clones.overlaps.pair_scoring import score_pairs
from workbench.methods.clones.plugin import METHOD
from workbench.project.project import Project
from workbench.services.import_files import read_files
from workbench.services.simulate import evaluate
from workbench.simulation.truth import read_truth

SAMPLED_PAIRS = 20_000_000
TOLERANCE = 4
PROBABILITY_EDGES = (0.1, 0.5, 0.9, 0.99, 1.01)
seeds_option = click.option("--seed", "seeds", multiple=True, default=[51, 52, 53])


@click.group()
def main():
    pass


@main.command("set")
@click.argument("name")
@click.argument("changes", nargs=-1)
@seeds_option
def benchmark_command(name, changes, seeds):
    """Time, memory and accuracy of the whole command, on one core."""
    for seed in seeds:
        with tempfile.TemporaryDirectory() as directory:
            measure_command([*WORKBENCH, "simulate", name, directory, *changes, f"--seed={seed}"])
            bands, project = f"{directory}/clones.bands", f"{directory}/p"
            cost = measure_command(
                [*WORKBENCH, "clones", "assemble", bands, "-o", project, "--threads=1"]
            )
            metrics = evaluate(Project(project, read_only=True).map(), directory)
            print(
                name,
                *changes,
                seed,
                cost,
                *(f"{key}={value:g}" for key, value in metrics.items()),
                flush=True,
            )


@kernel
def count_matching_bands(offsets, bands, rows):
    """FPC's method: the bands that match, for each of `rows` with every clone."""
    total = 0
    for row in rows:
        for other in range(len(offsets) - 1):
            a, b = offsets[row], offsets[other]
            while a < offsets[row + 1] and b < offsets[other + 1]:
                difference = bands[a] - bands[b]
                if difference > TOLERANCE:
                    b += 1
                elif difference < -TOLERANCE:
                    a += 1
                else:
                    a, b, total = a + 1, b + 1, total + 1
    return total


def measure_cpu_seconds(work):
    start_time = time.process_time()
    work()
    return time.process_time() - start_time


@main.command("baseline")
@click.argument("name")
def compare_with_baseline(name):
    """The sorted merge on a sample of the pairs, scaled to all, beside our scoring and assembly."""
    with tempfile.TemporaryDirectory() as directory:
        (data,) = simulate_library(name, Path(directory), seed=21)
        cost = measure_command(
            [
                *WORKBENCH,
                "clones",
                "assemble",
                f"{directory}/clones.bands",
                "-o",
                f"{directory}/p",
                "--threads=1",
            ]
        )
        project = Project(f"{directory}/p", read_only=True)
    model, count = project.get_analyzer(project.map()).model, len(data)
    rows, bands = np.arange(SAMPLED_PAIRS // count), data.bands.astype(np.int32)
    count_matching_bands(data.offsets, bands, rows[:1])
    merge_seconds = measure_cpu_seconds(lambda: count_matching_bands(data.offsets, bands, rows))
    merge_seconds *= (count - 1) / 2 / len(rows)

    def score_all_pairs():
        first, second = screen_overlaps(model.gel, Job(1))
        score_pairs(model.lanes, first, second, model.noise.agreement, Job(1))

    scoring_seconds = measure_cpu_seconds(score_all_pairs)
    print(f"sorted merge of all pairs: {merge_seconds:.0f} s")
    speedup = merge_seconds / scoring_seconds
    print(f"our scoring of all pairs: {scoring_seconds:.1f} s, 1/{speedup:.0f} of it")
    print(f"our whole command: {cost}, 1/{merge_seconds / cost.seconds:.0f} of it")


@main.command("review")
@click.argument("name")
@seeds_option
def evaluate_review(name, seeds):
    """How soon the queue shows 40 planted faults, and whether probabilities are calibrated."""
    for seed in seeds:
        with tempfile.TemporaryDirectory() as directory:
            datasets = simulate_library(name, Path(directory), seed)
            map = assemble_library(datasets)
            analyzer = METHOD.create_analyzer(map, datasets)
            bins = measure_calibration(
                analyzer, Path(directory), [0.1, 0.3, 0.7, 0.85, 0.95, 0.995, 1]
            )
        map, faults = inject_errors(map, 20, np.random.default_rng(seed))
        ranks = np.array(rank_errors(faults, map, analyzer))
        print(f"{name} {seed}: of the first 60 doubts,", end=" ")
        print(f"{(ranks[:20] <= 60).sum()} show breaks and {(ranks[20:] <= 60).sum()} misjoins")
        for count, stated, true in zip(*bins, strict=True):
            print(f"  {count:7} pairs given {stated:.3f}: {true:.3f} overlap", flush=True)


@main.command("real")
@click.argument("bands", type=Path)
@click.argument("truth", type=Path)
@click.option("--shuffle", type=int, help="Shuffle the lanes with this seed first.")
def evaluate_real_library(bands, truth, shuffle):
    """Accuracy against an answer key, and the calibration of made and proposed joins."""
    with tempfile.TemporaryDirectory() as directory:
        if shuffle is not None:
            lanes = [f"{lane}\n-1\n" for lane in bands.read_text().split("\n-1\n") if lane.strip()]
            np.random.default_rng(shuffle).shuffle(lanes)
            (bands := Path(directory) / bands.name).write_text("".join(lanes))
        datasets = read_files([bands], METHOD.readers).datasets
    map = assemble_library(datasets, threads=2)
    print(len(map.groups), "contigs in all;", evaluate(map, truth))
    scored = METHOD.create_analyzer(map, datasets).score_assembly(map, Job())
    for title, joins in measure_join_errors(scored, read_truth(truth)).items():
        probability, is_false = np.array(joins).T
        for low, high in pairwise(PROBABILITY_EDGES):
            mask = (probability >= low) & (probability < high)
            print(
                f"{title} at {low} to {high}: {mask.sum()} joins, "
                f"{(1 - probability[mask]).sum():.2f} errors stated, "
                f"{is_false[mask].sum():.0f} found"
            )


def measure_join_errors(scored, truth):
    """Return each join's probability, and whether the key puts its two sides far apart."""
    locations = [truth.get(name) for name in scored.map.items.tolist()]
    groups = sorted({location.group for location in truth.values()})
    middle = np.array([groups.index(x.group) * 1e10 + x.middle if x else np.nan for x in locations])
    limit = 2 * np.mean([location.end - location.start for location in truth.values()])

    def label_joins(joins):
        for probability, first, second in joins:
            distance = np.abs(middle[first][:, None] - middle[second])
            if np.isfinite(distance).any():
                yield probability, np.nanmin(distance) > limit

    overlaps = scored.end_overlaps
    probabilities = scored.calibration.compute_join_probability(overlaps.log_ratio)
    proposed = [
        (probability, *(scored.get_items_from_end(end)[:3] for end in ends))
        for probability, *ends in zip(probabilities, overlaps.first, overlaps.second, strict=True)
        if probability >= PROBABILITY_EDGES[0]
    ]
    made = [
        (scores.confidence[cut], scores.contig.items[:cut][-3:], scores.contig.items[cut:][:3])
        for scores in scored.group_scores
        for cut in range(1, len(scores.rows))
    ]
    return {"proposed": list(label_joins(proposed)), "made": list(label_joins(made))}


if __name__ == "__main__":
    main()
