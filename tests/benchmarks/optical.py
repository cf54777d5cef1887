"""The figures of docs/optical.md.

python -m tests.benchmarks.optical set label-human [FIELD=VALUE]... [--seed N]
python -m tests.benchmarks.optical calibration rmap
python -m tests.benchmarks.optical genome GRCh38_BspQI.cmap.gz
python -m tests.benchmarks.optical copies GRCh38_BspQI.cmap.gz
NUMBA_BOUNDSCHECK=1 python -m tests.benchmarks.optical spoiled assembly
"""

import random
import re
import subprocess
import tempfile
import traceback
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from tests.benchmarks.command_cost import WORKBENCH, measure_command
from tests.io.corrupted_projects import load_validated
from tests.methods.optical import corruption
from tests.methods.optical.factories import align_molecules, get_truth_columns
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.copy_number.coverage import compute_coverage
from workbench.methods.optical.io.cmap import apply_key_file, get_key_path, read_cmap
from workbench.methods.optical.noise.imaging import extract_regions
from workbench.methods.optical.simulation.designs import LABEL, SIMULATIONS
from workbench.methods.optical.simulation.experiments import run_experiment

DUPLICATE_SCORE_RATIO = 0.8  # a region that scores this fraction elsewhere is duplicated
seed_option = click.option("--seed", default=2)


@click.group()
def main():
    pass


def build_alignment(outcome, **settings):
    map = align_molecules(outcome.molecules, outcome.reference, **settings)
    return map, AlignmentContext(map, [outcome.molecules, outcome.reference])


@main.command("set")
@click.argument("name")
@click.argument("changes", nargs=-1)
@seed_option
def benchmark_command(name, changes, seed):
    """Time, memory and accuracy of the whole command, on one core."""
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(
            [*WORKBENCH, "simulate", name, directory, *changes, f"--seed={seed}"], check=True
        )
        files = [f"{directory}/molecules.bnx", "--reference", f"{directory}/reference.cmap"]
        print(
            measure_command(
                [*WORKBENCH, "optical", "align", *files, "-o", f"{directory}/p", "--threads=1"]
            )
        )
        subprocess.run([*WORKBENCH, "evaluate", f"{directory}/p", directory], check=True)


@main.command("calibration")
@click.argument("name")
@seed_option
def evaluate_calibration(name, seed):
    """How many of about 10,000 foreign molecules are accepted, by halves of their length."""
    outcome = run_experiment(replace(SIMULATIONS[name], molecules=13_500, foreign=0.75), seed)
    foreign = get_truth_columns(outcome)[5] == "foreign"
    long = outcome.molecules.lengths > np.median(outcome.molecules.lengths)
    for method in ("regression", "direct"):
        p = build_alignment(outcome, significance=method)[0].placements.extra["p_value"][
            : len(foreign)
        ]
        for level in (0.01, 0.001):
            halves = [
                f"{np.sum(p[mask] <= level)} of {mask.sum()}"
                for mask in (foreign & ~long, foreign & long)
            ]
            print(f"{method} at {level:.1%}: short {halves[0]}, long {halves[1]}")


@main.command("genome")
@click.argument("path", type=Path)
@seed_option
def evaluate_genome(path, seed):
    """Label molecules from a real reference, and from a random one with as many sites."""
    reference, design = read_cmap(path), replace(LABEL, molecules=5000, foreign=0)
    spacing = float(np.mean(reference.compute_intervals().clip(max=1e5))) / 1000
    synthetic = replace(
        design, genome_mb=3000, chromosomes=24, site_spacing_kb=spacing, duplicated=0
    )
    for outcome in run_experiment(design, seed, reference), run_experiment(synthetic, seed):
        map, context = build_alignment(outcome)
        _, names, start, end, _, flaw = get_truth_columns(outcome)
        group = np.array([outcome.reference.names.tolist().index(name) for name in names])
        exact = context.aligner.align_queries(
            extract_regions(outcome.reference, group, start, end - start), Job(1)
        )
        best_scores = exact.get_best_scores(len(group))[exact.query]
        is_duplicated = np.isin(
            np.arange(len(group)),
            exact.query[exact.is_secondary & (exact.score > DUPLICATE_SCORE_RATIO * best_scores)],
        )
        placed_group, middle = (
            column[: len(group)] for column in (map.placements.group, map.placements.middle)
        )
        is_correct = (placed_group == group) & (start <= middle) & (middle <= end)
        for title, mask in (
            ("plain", (flaw == "-") & ~is_duplicated),
            ("duplicated", (flaw == "-") & is_duplicated),
        ):
            if mask.any():
                wrong = np.mean(~is_correct[mask] & (placed_group[mask] >= 0))
                print(
                    f"{outcome.reference.name}, {mask.sum()} {title}: "
                    f"recall {is_correct[mask].mean():.4f}, wrong {wrong:.4f}"
                )


@main.command("copies")
@click.argument("path", type=Path)
@seed_option
def evaluate_copy_number(path, seed):
    """Chromosomes 19 to 22 at 30-fold coverage: normal, and with gains and losses of 1 Mb."""
    full_reference = apply_key_file(read_cmap(path), get_key_path(path))
    reference = full_reference.select_maps(
        np.flatnonzero(np.isin(full_reference.titles, ["chr19", "chr20", "chr21", "chr22"]))
    )
    short = replace(LABEL, shortest_kb=80, mean_kb=120)
    with_variants = replace(LABEL, gains=10, losses=10)
    designs = {
        "normal": LABEL,
        "normal, short molecules": short,
        "on both copies": with_variants,
        "on one copy": replace(with_variants, heterozygous=1),
    }
    for title, design in designs.items():
        count = int(30 * reference.lengths.sum() / 1000 / design.mean_kb)
        outcome = run_experiment(replace(design, molecules=count, foreign=0), seed, reference)
        map, context = build_alignment(outcome)
        coverage = compute_coverage(context, map)
        print(
            title,
            _format_detections(coverage, outcome.variants),
            "" if outcome.variants else _format_flatness(coverage),
        )


def _format_flatness(coverage):
    known = np.flatnonzero(np.isfinite(coverage.expected))
    window = np.floor((coverage.group * 1e9 + coverage.start)[known] / 1e6)
    window = np.unique(window, return_inverse=True)[1]
    width, observed, expected = (
        np.bincount(window, entry[known])
        for entry in (coverage.end - coverage.start, coverage.observed, coverage.expected)
    )
    width, observed, expected = (entry[width > 8e5] for entry in (width, observed, expected))
    raw = observed / width
    return (
        f"spread of {len(observed)} windows of 1 Mb: raw {raw.std() / raw.mean():.3f}, "
        f"normalised {np.std(observed / expected):.3f}, "
        f"counting alone {np.mean(1 / expected) ** 0.5:.3f}"
    )


def _format_detections(coverage, variants):
    segments = coverage.segments
    explained = np.zeros(len(coverage.segments.group), bool)
    counts_by_kind = {}
    for variant in variants:
        hit = (
            (segments.group == variant.group)
            & (segments.start < variant.end)
            & (segments.end > variant.place)
        )
        hit &= (segments.copies > coverage.ploidy) == (variant.change > 0)
        explained |= hit
        inside = (
            (coverage.group == variant.group)
            & (coverage.start >= variant.place)
            & (coverage.end <= variant.end)
        )
        if np.isfinite(coverage.expected[inside]).mean() >= 0.8:
            counts_by_kind.setdefault(variant.kind, []).append(hit.any())
    counts = [
        f"{kind} {sum(hits)} of {len(hits)} outside gaps" for kind, hits in counts_by_kind.items()
    ]
    false = [
        f"{segments.group[n]}:{segments.start[n] / 1e6:g} Mb at {segments.copies[n]:.1f}"
        for n in np.flatnonzero(~explained)
    ]
    return "; ".join([*counts, f"{len(false)} false segments {false}"])


@main.command("spoiled")
@click.argument("kind", type=click.Choice(list(corruption.BUILDERS)))
@click.argument("pattern", default="")
def run_corrupt_projects(kind, pattern):
    """Run it with NUMBA_BOUNDSCHECK=1. PATTERN picks among the stored values."""
    trees, counts = corruption.create_project_trees(kind), Counter()
    with tempfile.TemporaryDirectory() as directory:
        for description, *records in corruption.iter_corrupted_trees(trees, random.Random(0)):
            if not re.search(pattern, description):
                continue
            try:
                if accepted := load_validated(*records):
                    corruption.run_all_operations(*accepted, Path(directory))
                counts["usable" if accepted else "refused"] += 1
            except WorkbenchError:
                counts["refused later"] += 1
            except Exception as error:
                print(
                    description,
                    repr(error),
                    traceback.extract_tb(error.__traceback__)[-1],
                    flush=True,
                )
                counts["failed"] += 1
    print(dict(counts))


if __name__ == "__main__":
    main()
