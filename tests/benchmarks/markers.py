"""Times the marker commands and scores their maps.

python -m tests.benchmarks.markers sets [SET...] [--seed N] [--mstmap EXE] [--bubblecluster EXE]
python -m tests.benchmarks.markers bins [SET] [--seed N]
python -m tests.benchmarks.markers real FOLDER
python -m tests.benchmarks.markers holes [--seed N]
"""

import argparse
import contextlib
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from tests.benchmarks.command_cost import WORKBENCH, measure_command
from tests.methods.markers.factories import (
    attach_true_map,
    build_genetic_map,
    compute_metrics,
    remove_marker_interval,
    simulate_cross,
)
from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.methods.markers.review.analyzer import MarkerAnalyzer
from workbench.methods.markers.simulation.evaluation import compute_linkage_metrics
from workbench.methods.markers.simulation.simulator import CALL_BY_DOSAGE, SIMULATIONS
from workbench.project.project import Project
from workbench.services.import_files import read_files
from workbench.services.simulate import evaluate, simulate

MSTMAP_SETS = ("dh", "dh-rough")
BUBBLECLUSTER_LIMITS = {"dh-200k": ("20", "132"), "dh-200k-sparse": ("8", "66")}  # the thesis's
GAP_DESIGNS = (
    {"markers": 3000, "individuals": 100, "cross": "ril"},
    {"markers": 2000, "individuals": 120, "swapped": 0.5, "error": 0.02, "junk": 0.02},
    {"markers": 600, "individuals": 120, "cross": "f2"},
    {"markers": 100, "individuals": 100, "cross": "bc"},
)
REAL = {
    "barley_bc_asmap.csv": "bc",
    "barley_dh_OWB_tsl.csv": "dh",
    "wheat_dh_asmap.csv": "dh",
    "wheat_dh_RxK.csvr.csv": "dh",
    "soy_ril_nam02.csv": "ril",
    "mouse_bc_hyper.csv": "bc",
    "mouse_f2_listeria.csv": "f2",
    "rice_ril_chr5_lowcov.csv": "ril",
}


def benchmark_sets(options):
    for name in options.names or SIMULATIONS:
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            (source,) = simulate(name, directory, seed=options.seed)
            for verb in ("group", "map"):
                cost = measure_command(
                    [*WORKBENCH, "markers", verb, source, "-o", verb, "--threads", "1"]
                )
                print(name, verb, cost, evaluate(Project(verb, read_only=True).map(), directory))
            if options.mstmap and name in MSTMAP_SETS:
                print(name, "MSTmap", measure_command([options.mstmap, source, "mstmap.out"]))
                print("   ", evaluate(read_files(["mstmap.out"]).maps[0], directory))
            if options.bubblecluster and name in BUBBLECLUSTER_LIMITS:
                rows = source.read_text().partition("locus_name")[2].partition("\n")[2]
                Path("signs").write_text(rows.translate({65: "1", 66: "-1", 85: "0"}))
                limits = [*BUBBLECLUSTER_LIMITS[name], "2", "100"]
                print(
                    name,
                    "BubbleCluster",
                    measure_command([options.bubblecluster, "signs", *limits, "out"]),
                )


def evaluate_bins(options):
    truth = SIMULATIONS[(options.names or ["dh-200k"])[0]].simulate_cross(options.seed)
    map = build_genetic_map(truth.data)
    analyses = MarkerAnalyzer(map, [truth.data]).get_analyses(map, Job(1))
    true = {row.tobytes() for row in CALL_BY_DOSAGE[truth.dosage[~truth.junk]]}
    actual = [row.tobytes() for analysis in analyses.values() for row in analysis.corrected]
    correct_count = len(true.intersection(actual))
    print(
        f"{len(true)} true bins: recall {correct_count / len(true):.3f}, "
        f"precision {correct_count / len(actual):.3f}"
    )


def evaluate_real_crosses(options):
    """Compare with the file's own map. The last value is the LOD of our order over the file's."""
    for name, cross in REAL.items():
        data = read_files([Path(options.names[0]) / name]).datasets[0]
        map = build_genetic_map(data, cross=cross)
        context, placements, gain = MarkerAnalyzer(map, [data]).context, map.placements, 0.0
        for rows in map.get_rows_by_group().values():
            chromosome_rows = rows[data.chromosome[rows] == data.find_majority_chromosome(rows)]
            file_order = chromosome_rows[np.argsort(data.positions[chromosome_rows], kind="stable")]
            evenly = np.linspace(0, 100, len(chromosome_rows))
            gain += (
                context.analyze_group(map, chromosome_rows).lod
                - context.analyze_group(map, file_order, evenly).lod
            )
        labels = np.array(data.chromosome.tolist())
        metrics = compute_linkage_metrics(
            labels, data.positions, placements.group, placements.start
        )
        print(
            name, len(map.groups), len(set(labels)), metrics, f"{gain:+.0f}", *map.provenance.notes
        )


def evaluate_gaps(options):
    """With a true map and 60 cM holes; then without holes, and a map that fuses five pairs."""
    for design, seed in product(GAP_DESIGNS, range(options.seed, options.seed + 3)):
        complete = simulate_cross(seed, chromosomes=10, **design)
        truth = remove_marker_interval(complete)
        de_novo, map = (
            build_genetic_map(attach_true_map(truth), keep=keep) for keep in ("nothing", None)
        )
        data, true = attach_true_map(complete), complete.group
        ends = np.array([data.bp[true == key].max() for key in range(10)])
        labels = to_text_array([f"c{key // 2}" for key in true])
        bp = data.bp + true % 2 * ends[true - 1]
        groups = (
            build_genetic_map(replace(data, chromosome=labels, bp=bp)).get_rows_by_group().values()
        )
        fused = sum(np.count_nonzero(np.bincount(true[rows]) > 2) > 1 for rows in groups)
        print(
            design,
            len(de_novo.groups),
            len(map.groups),
            compute_metrics(truth, map),
            f"{fused} fused",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["sets", "bins", "real", "holes"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=7)
    for peer in ("--mstmap", "--bubblecluster"):
        parser.add_argument(peer, type=lambda path: Path(path).resolve())
    arguments = parser.parse_args()
    {
        "sets": benchmark_sets,
        "bins": evaluate_bins,
        "real": evaluate_real_crosses,
        "holes": evaluate_gaps,
    }[arguments.what](arguments)
