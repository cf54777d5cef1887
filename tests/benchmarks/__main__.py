"""Every import, job, view and export, at a usual size and at ten times that.

The figures of docs/performance.md.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import click

from tests.benchmarks.cases import CASES
from tests.benchmarks.command_cost import WORKBENCH, measure_command
from tests.benchmarks.steps import run_case
from ui.views.plugins import load_method_ui
from ui.views.registry import EVIDENCE_VIEWS, LIST_VIEWS
from workbench.plugins.registry import list_methods
from workbench.services.export_map import SHARED_WRITERS

WARMUP_SCALE, GROWTH = 0.4, 10
MAX_GROWTH, MIN_FLAGGED_SECONDS = 15, 0.25  # a step is flagged if it exceeds both
ROW = "{:<44}{:>8}{:>8}{:>8} {:<2}{:>8}{:>8}{:>8}"


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--steps", default="", help='A regular expression, such as "^view|xlsx".')
@click.option("--scale", default=1.0, show_default=True, help="Multiplies both sizes.")
@click.option("--seed", default=31, show_default=True)
@click.option("--threads", default=1, show_default=True)
def main(cases, steps, scale, seed, threads):
    timed = {}
    for name in cases or CASES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            # The first round loads the modules and the kernels, and is not counted.
            scales = min(scale, WARMUP_SCALE), scale, scale * GROWTH
            _, base, large = process.submit(run_case, name, scales, steps, seed, threads).result()
        print_table(name, base, large)
        timed[name] = base.measurements.keys() & large.measurements.keys()
    if not steps and not cases:
        print("workbench --help:", f"{measure_command([*WORKBENCH, '--help']).seconds:.2f} s")
        print("Not covered:", ", ".join(list_untimed_steps(timed)) or "nothing")


def print_table(name, base, large):
    print(f"{name}\n  usual: {base.size}\n  large: {large.size}")
    print(ROW.format("", "usual s", "large s", "growth", "", "usual MB", "large MB", "added"))
    for step, big in large.measurements.items():
        if small := base.measurements.get(step):
            growth = big.seconds / small.seconds
            mark = "!" * (growth > MAX_GROWTH and big.seconds > MIN_FLAGGED_SECONDS)
            seconds = f"{small.seconds:.3f}", f"{big.seconds:.3f}", f"{growth:.1f}"
            memory = (round(entry) for entry in (small.peak, big.peak, big.added))
            print(ROW.format(step, *seconds, mark, *memory))
    for step, cause in (base.errors | large.errors).items():
        print(f"{step}: not timed. {cause}")
    print(flush=True)


def list_untimed_steps(timed):
    """Yield the registered steps that no case has timed."""

    def is_timed(step, cases):
        return any(f"{entry} ".startswith(f"{step} ") for name in cases for entry in timed[name])

    shared = [f"view {view.name}" for view in (*LIST_VIEWS, *EVIDENCE_VIEWS)]
    shared += [f"export {writer.name}" for writer in SHARED_WRITERS]
    shared += [f"import {reader.name}" for entry in list_methods() for reader in entry.readers]
    yield from (step for step in shared if not is_timed(step, timed))
    for method in list_methods():
        cases = [name for name in timed if CASES[name].simulation in method.simulations]
        method_steps = [f"job {method.name} {recipe.verb}" for recipe in method.file_recipes]
        method_steps += [f"view {view.name}" for view in load_method_ui(method.name).views]
        method_steps += [f"export {writer.name}" for writer in method.writers]
        yield from (f"{step} ({method.name})" for step in method_steps if not is_timed(step, cases))


if __name__ == "__main__":
    main()
