"""Time `workbench optical assemble`, and compare its result with the truth.

    python tests/benchmarks/optical_assembly.py label-assembly --seed 2
    python tests/benchmarks/optical_assembly.py label-assembly --reference inversions=20
    python tests/benchmarks/optical_assembly.py DIRECTORY

DIRECTORY holds molecules.bnx, reference.cmap, truth.tsv and perhaps variants.tsv.
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from workbench.compute.jobs import Job
from workbench.methods.optical.aligner.merged_sites import merge_close_sites
from workbench.methods.optical.assembly.reference_alignment import align_to_reference
from workbench.methods.optical.io.cmap import read_cmap
from workbench.methods.optical.review.variants.report import describe_variant
from workbench.methods.optical.variants import records
from workbench.project.project import Project
from workbench.services.simulate import evaluate

WORKBENCH = Path(sys.executable).with_name("workbench")
NEAR_BP, SIZE_TOLERANCE = 50e3, 0.2
BESIDE_VARIANT_BP = 15e3


def read_true_variants(directory):
    path = directory / "variants.tsv"
    rows = list(csv.DictReader(path.open(), delimiter="\t")) if path.exists() else []
    for row in rows:
        row["place"], row["change"] = float(row["place"]), float(row["change"])
        row["end"] = float(row.get("end", row["place"] + max(-row["change"], 0)))
        row["both"] = row.get("both", "true").lower() in ("true", "1", "yes")
        row.setdefault("kind", "indel")
    return rows


def compute_consensus_metrics(contigs, reference, noise, variants, resolution_kb):
    """True sites closer than the resolution count as one. Planted variants are left out."""
    alignments = align_to_reference(reference, contigs, noise, Job())
    merged_sites, row = merge_close_sites(reference, resolution_kb), alignments.alignment_indices
    contig_site = contigs.offsets[alignments.query[row]] + alignments.pairs.query_site
    merged_site = np.repeat(np.arange(len(merged_sites.kb)), merged_sites.site_count)[
        reference.offsets[alignments.target[row]] + alignments.pairs.target_site
    ]
    evaluated = np.ones(len(merged_sites.kb), bool)
    for variant in variants:
        outside = (
            np.abs(merged_sites.kb * 1000 - (variant["place"] + variant["end"]) / 2)
            - BESIDE_VARIANT_BP
        )
        evaluated &= (reference.names[merged_sites.map_index] != variant["group"]) | (
            outside > (variant["end"] - variant["place"]) / 2
        )
    inner = np.flatnonzero(np.diff(row) == 0)
    total = np.cumsum(~evaluated)
    regular = total[merged_site[inner + 1]] == np.append(0, total)[merged_site[inner]]
    regular &= ~alignments.pairs.outlier[inner + 1] | (np.abs(np.diff(contig_site))[inner] < 4)
    false_count = (np.abs(np.diff(contig_site))[inner] - 1)[regular].sum()
    covered = np.zeros(len(contigs.positions), bool)
    for first, last in np.sort(
        [contig_site[alignments.offsets[:-1]], contig_site[alignments.offsets[1:] - 1]], axis=0
    ).T:
        covered[first : last + 1] = True
    false_count += np.count_nonzero(~covered)
    steps = inner[regular & (np.diff(merged_site)[inner] == 1)]
    merged = (
        np.cumsum((np.diff(merged_site, prepend=-1) != 0) | (np.diff(row, prepend=-1) != 0)) - 1
    )
    positions = np.bincount(
        merged, alignments.compute_pair_positions(contigs, reference)[0]
    ) / np.bincount(merged)
    sizes = np.abs(np.diff(positions[merged]))[steps] / 1000
    return {
        "true_sites_held": np.isin(np.flatnonzero(evaluated), merged_site).mean(),
        "false_sites": false_count / len(contigs.positions),
        "interval_error": np.median(
            np.abs(sizes / np.diff(merged_sites.kb[merged_site])[steps] - 1)
        ),
    }


def is_call_of(true, call):
    first, second = call.first, call.second
    if true["kind"] == "translocation":
        ends = (true["group"], true["place"]), (true["other_group"], float(true["other_place"]))
        return call.kind == records.TRANSLOCATION and all(
            any(
                flank.reference == group and abs(flank.bp - position) <= NEAR_BP
                for flank in (first, second)
            )
            for group, position in ends
        )
    if first.reference != true["group"] or abs(call.extent[0] - true["place"]) > NEAR_BP:
        return False
    if true["kind"] == "inversion":
        size = true["end"] - true["place"]
        return call.kind == records.INVERSION and abs(call.size - size) <= SIZE_TOLERANCE * size
    return abs(call.change - true["change"]) <= SIZE_TOLERANCE * abs(true["change"])


def print_variant_metrics(truth, calls, show):
    def get_family(kind):
        return kind if kind in ("inversion", "translocation") else "indel"

    sites = [call for call in calls if call.kind in (records.GAINED_SITE, records.LOST_SITE)]
    calls, counts, true_calls = [call for call in calls if call not in sites], Counter(), set()
    for true in truth:
        hits = [call for call in calls if is_call_of(true, call)]
        name = f"{get_family(true['kind'])}{'' if true['both'] else ' (heterozygous)'}"
        zygosity = records.HOMOZYGOUS if true["both"] else records.HETEROZYGOUS
        counts[name, "planted"] += 1
        counts[name, "called"] += bool(hits)
        counts[name, "zygosity right"] += any(call.zygosity == zygosity for call in hits)
        true_calls.update(hits[: 1 + (true["kind"] == "translocation")])
        if show and not hits:
            print("missed", true)
    for call in calls:
        counts[get_family(call.kind), "calls"] += 1
        counts[get_family(call.kind), "true calls"] += call in true_calls
        if show and call not in true_calls:
            print("false", call.title, describe_variant(call), call.zygosity)
    for name in sorted({name for name, _ in counts}):
        print(
            f"{name}:",
            ", ".join(
                f"{count} {measure}"
                for (variant_type, measure), count in counts.items()
                if variant_type == name
            ),
        )
    print("site calls, of which none was planted:", len(sites))


def measure_assembly(directory, project_path, options):
    if not project_path.exists():
        command = [
            WORKBENCH,
            "optical",
            "assemble",
            directory / "molecules.bnx",
            "-o",
            project_path,
        ]
        command += ["--reference", directory / "reference.cmap"] * options.reference
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*command, "--threads", str(options.threads)], check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{seconds:.1f} s of CPU, {after.ru_maxrss / 2**20:.2f} GB")
    with Project(project_path, read_only=True) as project:
        map, truth = project.map(), read_true_variants(directory)
        assembly = project.get_analyzer(map).assembly
        print(evaluate(map, directory / "sample" if (directory / "sample").is_dir() else directory))
        if all(variant["kind"] == "indel" for variant in truth):
            reference = read_cmap(directory / "reference.cmap")
            resolution = 1.0 if assembly.noise.spacing_kb < 12 else 1.35
            contigs = assembly.get_contigs(map, Job())
            metrics = compute_consensus_metrics(
                contigs, reference, assembly.noise, truth, resolution
            )
            print({name: round(float(value), 4) for name, value in metrics.items()})
        if options.reference:
            print_variant_metrics(truth, assembly.get_variants(map, Job()).variants, options.show)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", help="a simulation's name, or a directory")
    parser.add_argument("changes", nargs="*", help="field=value, for the simulation")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--reference", action="store_true")
    parser.add_argument("--show", action="store_true", help="list the missed and the false calls")
    parser.add_argument("--project", type=Path, help="keep it here; if it exists, only score it")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(options.data)
        if not directory.is_dir():
            directory = Path(temporary_directory) / "data"
            command = [WORKBENCH, "simulate", options.data, directory, *options.changes]
            subprocess.run([*command, "--seed", options.seed], check=True)
        measure_assembly(
            directory, options.project or Path(temporary_directory) / "assembly.cwb", options
        )


if __name__ == "__main__":
    main()
