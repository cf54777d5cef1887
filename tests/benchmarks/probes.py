"""The figures of docs/probes.md, on one thread; times are CPU seconds for the assembly.

python -m tests.benchmarks.probes published [SEEDS] | poor | large | growth | markers | both
python -m tests.benchmarks.probes real FASTA FPC
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from tests.methods.probes.libraries import AssembledProbeLibrary, assemble_library, simulate_library
from workbench.compute.jobs import Job
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate
from workbench.simulation.metrics import MAX_NEIGHBOUR_DISTANCE
from workbench.simulation.truth import NO_FLAW, read_truth

FIRST_SEED = 1001
POOR = {"false_negative": 0.3, "false_positive": 0.25, "coverage": 5.0}


def run_case(name, seed, changes=None, **settings):
    with tempfile.TemporaryDirectory() as directory:
        datasets = read_files(simulate(name, directory, changes, seed)).datasets
        truth = read_truth(Path(directory) / "truth.tsv")
    start_time = time.process_time()
    result = AssembledProbeLibrary(
        datasets, truth, assemble_library(datasets[:1], datasets[1:], **settings)
    )
    return result, result.compute_metrics() | {
        "seconds": round(time.process_time() - start_time, 2)
    }


def iter_flagged_breaks(result):
    """For each break, whether the review queue has a weak join within a clone length of it."""
    map, truth = result.map, result.truth
    doubts = result.create_analyzer().find_doubts(map, Job(1))
    weak = np.array([doubt.rows[0] for doubt in doubts if doubt.kind == "weak join"], int)
    limit = MAX_NEIGHBOUR_DISTANCE * np.mean(
        [location.end - location.start for location in truth.values()]
    )
    for group, rows in map.get_rows_by_group().items():
        rows = rows[[truth[name].flaw == NO_FLAW for name in map.names(rows)]]
        jumps = np.abs(np.diff([truth[name].middle for name in map.names(rows)])) > limit
        listed = map.placements.middle[weak[map.placements.group[weak] == group]]
        for position in map.placements.middle[rows[1:][jumps]]:
            yield bool((np.abs(listed - position) <= 1).any())


def run_seeds(name, count, changes=None, **settings):
    rows, flags = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + int(count)):
        result, metrics = run_case(name, seed, changes, **settings)
        rows.append(
            metrics | {"one_contig": metrics["contigs"] == 1, "broken": metrics["breaks"] > 0}
        )
        flags += iter_flagged_breaks(result) if metrics["breaks"] else []
    means = {key: round(float(np.mean([row[key] for row in rows])), 3) for key in rows[0]}
    print(name, changes or "", settings or "", f"{count} seeds:", means)
    print(f"  {sum(flags)} of {len(flags)} breaks are listed as weak joins")


def benchmark_published(seeds=200):
    run_seeds("oligo", seeds)


def benchmark_poor(seeds=30):
    run_seeds("oligo", seeds, POOR)
    run_seeds("oligo", seeds, POOR, threshold=0.0)  # so that there are breaks to flag


def benchmark_large():
    run_seeds("oligo-large", 3)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


def benchmark_growth():
    for megabases in (10.0, 40.0, 160.0):
        result, metrics = run_case("oligo-large", FIRST_SEED, {"genome_mb": megabases})
        print(f"{len(result.map.items):,} clones:", metrics)


def benchmark_markers():
    run_seeds("sts", 3)


def benchmark_both():
    result, metrics = run_case("oligo-bands", FIRST_SEED)
    recipe = load_method("clones").get_recipe("assemble")
    by_bands = build_map(
        recipe, BuildRequest({"files": result.datasets[1:]}, recipe.settings()), Job(1)
    )
    print("probes", result.compute_metrics(assemble_library(result.datasets[:1])))
    print("bands", result.compute_metrics(by_bands))
    print("both", metrics)


def benchmark_real(fasta, fpc):
    run_seeds("oligo", 5, {"genome": fasta})
    (dataset,), (fpc_map,), _ = read_files([fpc])
    map = assemble_library([dataset])
    print(f"{sum(map.placements.group >= 0)} clones in {len(map.groups)} contigs")
    for rows in map.get_rows_by_group().values():
        if len(rows) >= 20:
            rho = spearmanr(map.placements.middle[rows], fpc_map.placements.middle[rows])[0]
            print(f"  {len(rows)} clones: |Spearman| {abs(rho):.2f}")


if __name__ == "__main__":
    simulate_library()  # loads the kernels
    globals()[f"benchmark_{sys.argv[1]}"](*sys.argv[2:])
