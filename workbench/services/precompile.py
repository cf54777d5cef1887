"""Precompile the kernels by running each job once on a small simulation."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from workbench.compute.installation import (
    compute_code_digest,
    get_cache_directory,
    get_launch_command,
)
from workbench.compute.jobs import Job

SMALL_OPTICAL = {"genome_mb": 3, "chromosomes": 1, "molecules": 250}
WARMUP_JOBS: dict[str, tuple[str, dict[str, Any]]] = {  # job -> (simulation, changed fields)
    "clones assemble": ("agarose", {"genome_mb": 4, "chromosomes": 2}),
    "markers map": ("dh", {"markers": 400, "individuals": 80, "chromosomes": 3, "junk": 0.02}),
    "optical align": ("label", SMALL_OPTICAL),
    "optical assemble": ("label", SMALL_OPTICAL),
    "probes assemble": ("oligo", {"genome_mb": 0.6, "probes": 200}),
    "anchoring anchor": ("genome", {"genome_mb": 4, "contigs": 30, "chimeras": 1, "markers": 300}),
}


def precompile_kernels(job: Job) -> None:
    """Run every warm-up job, unless this release was already precompiled on this computer."""
    directory = get_cache_directory()
    directory.mkdir(parents=True, exist_ok=True)
    key_parts = (
        compute_code_digest(),
        sys.version,
        version("numba"),
        version("numpy"),
        platform.node(),
    )
    stamp_file = (
        directory / f"prepared-{hashlib.sha256(ascii(key_parts).encode()).hexdigest()[:24]}"
    )
    with FileLock(directory / "preparing.lock"):
        if stamp_file.exists():
            return
        for index, name in enumerate(WARMUP_JOBS):
            job.report_progress(f"Preparing {name}", index, len(WARMUP_JOBS))
            # A fixed directory, so that the next run removes what an interrupted one left.
            shutil.rmtree(directory / "rehearsal", ignore_errors=True)
            run_warmup(name, directory / "rehearsal", job.create_child(lambda _: None))
        shutil.rmtree(directory / "rehearsal", ignore_errors=True)
        stamp_file.touch()


def run_warmup(name: str, directory: Path, job: Job) -> None:
    """Build and analyze a small map with the recipe `name`, a key of `WARMUP_JOBS`."""
    # The window imports this module at start-up, and must not wait for these.
    from workbench.plugins.registry import load_method
    from workbench.project.project import Project
    from workbench.services.import_files import read_files
    from workbench.services.run_recipe import RecipeInvocation, run_recipe
    from workbench.services.simulate import simulate

    simulation, changes = WARMUP_JOBS[name]
    files = simulate(simulation, directory, changes)
    method_name, verb = name.split()
    method = load_method(method_name)
    recipe = method.get_recipe(verb)
    with Project(directory / "rehearsal.cwb", create=True) as project:
        if recipe.select_inputs:
            imported = read_files(files, job=job)
            project.add(imported.datasets, imported.maps)
        sources = {entry.name: [file] for entry, file in zip(recipe.inputs, files, strict=False)}
        invocation = RecipeInvocation(method, recipe, sources, recipe.settings(), {})
        map, _ = run_recipe(project, invocation, job)
        analyzer, group = project.get_analyzer(map), next(iter(map.groups))
        analyzer.find_doubts(map, job)
        items = map.placements.item[map.rows(group)[:3]]
        analyzer.get_group_scores(map, group)
        analyzer.build_charts(map, job)
        analyzer.score_pairs(items, items)
        analyzer.explain_pair(int(items[0]), int(items[-1]))


@contextmanager
def precompile_in_background() -> Iterator[None]:
    """Precompile in a subprocess, since compiling holds the GIL. Finished kernels stay cached."""
    process = subprocess.Popen(
        [*get_launch_command(), "prepare", "--threads", "1"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
    )
    if sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    try:
        yield
    finally:
        process.kill()
        process.wait()
