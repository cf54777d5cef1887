"""Every variant of every reader's sample, seeded damage, and oversized files under a cap.

NUMBA_BOUNDSCHECK=1 python -m tests.benchmarks.files [variants|damage|projects|limits]...
"""

import random
import resource
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.io import corrupted_projects
from tests.io.fuzzing import fuzz_reader
from tests.io.oversized import iter_oversized_files
from tests.io.samples import SAMPLES
from tests.io.variants import iter_outcomes
from workbench.core.errors import InputError
from workbench.services.import_files import read_files

ROUNDS, MEMORY_CAP = 100, 1 << 30


def run_variants(directory):
    kinds = defaultdict(Counter)
    for number, sample in enumerate(SAMPLES):
        for variant, outcome, _ in iter_outcomes(sample, directory / str(number)):
            kinds[variant.kind][outcome] += 1
    for kind, counts in [*kinds.items(), ("all", sum(kinds.values(), Counter()))]:
        print(kind, counts.total(), dict(counts))


def run_fuzzing(directory):
    counts = (
        fuzz_reader(sample, directory, random.Random(f"more {sample.file}"), ROUNDS)
        for sample in SAMPLES
    )
    print(dict(sum(counts, Counter())))


def run_corrupt_projects(directory):
    counts = Counter()
    for description, *trees in corrupted_projects.iter_corrupted_maps(
        corrupted_projects.read_demo_records(directory), random.Random(0)
    ):
        try:
            if accepted := corrupted_projects.load_validated(*trees):
                corrupted_projects.run_analyzer(*accepted)
            counts["usable" if accepted else "refused"] += 1
        except Exception as error:
            print(description, repr(error))
            counts["failed"] += 1
    print(dict(counts))


def run_size_limits(directory):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    for name, content, _ in iter_oversized_files():
        (directory / name).write_bytes(content)
        start, message = time.process_time(), "READ"
        try:
            read_files([directory / name])
        except InputError as error:
            message = error.cause
        print(f"{name}: {time.process_time() - start:.2f} s, {message}")
    print(f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    trials = {
        "variants": run_variants,
        "damage": run_fuzzing,
        "projects": run_corrupt_projects,
        "limits": run_size_limits,
    }
    for name in sys.argv[1:] or trials:
        with TemporaryDirectory() as folder:
            trials[name](Path(folder))
