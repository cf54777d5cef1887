"""Kill a real process at a random moment, and check what its project retained."""

import hashlib
import multiprocessing
import time

import numpy as np

from tests.factories import create_random_edit, create_toy_project
from workbench.compute.jobs import Job
from workbench.methods.clones.plugin import METHOD
from workbench.methods.clones.settings import CloneSettings
from workbench.plugins.interfaces import BuildRequest
from workbench.project.project import Project
from workbench.project.schema import encode_map
from workbench.serialization.converters import to_json
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import simulate

ACTIONS = ("import", "job", "edit", "undo", "save")
TIMEOUT_SECONDS = 600  # the first job compiles its kernels


def compute_map_digest(map):
    tree = encode_map(map.replace(next_group_id=0))
    tree = {k: sorted(v.items()) if isinstance(v, dict) else v for k, v in tree.items()}
    return hashlib.sha1(to_json(tree, lambda array: str(array.tolist()))).hexdigest()


def summarize_project(project):
    return len(project.datasets), len(project.maps), compute_map_digest(project.maps[0])


def run_action(project, action, bands_path, rng):
    map = project.maps[0]
    if action == "edit" or (action == "undo" and not project.history(map).done):
        project.edit(map, create_random_edit(map, rng))
    elif action == "undo":
        project.undo(map)
    elif action == "save":
        project.save()
    else:
        datasets = read_files([bands_path], METHOD.readers).datasets
        request = BuildRequest({"files": datasets}, CloneSettings())
        project.add(
            datasets, [build_map(METHOD.recipes[0], request, Job(1))] if action == "job" else []
        )


def run_worker(path, bands_path, target_action, seed, pipe):
    """Alternate edits with `target_action`. Report each before it starts and after it returns."""
    rng, project = np.random.default_rng(seed), Project(path)
    while True:
        for action in ("edit", "edit", target_action):
            pipe.send((action, None))
            run_action(project, action, bands_path, rng)
            pipe.send((action, summarize_project(project)))


def kill_worker_once(path, bands_path, target_action, rng):
    """Return the interrupted action, or None if the kill fell between two actions."""
    context = multiprocessing.get_context("spawn")
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__, "workbench.methods.clones.pipeline"])
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(
        target=run_worker, args=(path, bands_path, target_action, rng.integers(1 << 30), sender)
    )
    child.start()
    sender.close()
    messages, timestamps = [], []
    # Two complete cycles, and the start of the target action in the third.
    while len(messages) < 17:
        assert receiver.poll(TIMEOUT_SECONDS)
        messages.append(receiver.recv())
        timestamps.append(time.perf_counter())
    time.sleep(rng.random() * (timestamps[11] - timestamps[10]))
    child.kill()
    child.join()
    child.close()
    with receiver:
        while receiver.poll():
            try:
                messages.append(receiver.recv())
            except EOFError:
                break
    action, summary = messages[-1]
    assert_no_loss(
        path,
        next(reported for _, reported in reversed(messages) if reported),
        summary is None and action,
    )
    return action if summary is None else None


def assert_no_loss(path, acknowledged, pending):
    """The project must be as acknowledged, or have the pending action completed."""
    with Project(path) as project:
        assert not project.read_only and not project.notes
        dataset_count, map_count, map_digest = summarize_project(project)
        history = project.history(project.maps[0])
        if (dataset_count, map_count, map_digest) == acknowledged:
            return
        revert_pending = {
            "import": lambda: (dataset_count - 1, map_count, map_digest),
            "job": lambda: (dataset_count - 1, map_count - 1, map_digest),
            "edit": lambda: (dataset_count, map_count, compute_map_digest(history.undo().map)),
            "undo": lambda: (dataset_count, map_count, compute_map_digest(history.redo().map)),
        }
        assert pending in revert_pending and revert_pending[pending]() == acknowledged


def run_kill_trials(directory, count, seed):
    """Return the action that each kill interrupted."""
    rng = np.random.default_rng(seed)
    (bands_path,) = simulate("agarose", directory / "data", {"genome_mb": 0.6, "chromosomes": 1})
    interrupted_actions = []
    for trial in range(count):
        path = directory / f"{trial // 10}.cwb"
        if not path.exists():
            create_toy_project(path, 600).close()
        interrupted_actions.append(
            kill_worker_once(path, bands_path, ACTIONS[trial % len(ACTIONS)], rng)
        )
        assert {entry.suffix for entry in directory.iterdir()} <= {"", ".cwb"}
    return interrupted_actions
