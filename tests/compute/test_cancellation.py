"""Code with no `Job` argument can be cancelled, and releases the GIL for the window."""

import numpy as np
import pytest
from scipy.sparse import csgraph

from workbench.compute.jobs import Job, raise_if_cancelled
from workbench.core.errors import Cancelled
from workbench.methods.clone_assembly.assembler import seed_contigs
from workbench.methods.clone_assembly.model.fingerprint_model import CloneOverlaps


def test_cancellation_check_uses_only_the_current_job():
    job = Job()
    job.cancel()
    with pytest.raises(Cancelled), job.set_as_current():
        raise_if_cancelled()
    raise_if_cancelled()


def test_batches_of_components_give_the_same_paths(monkeypatch):
    rng = np.random.default_rng(1)
    first = rng.integers(0, 595, 900)
    pairs = CloneOverlaps(first, first + rng.integers(1, 5, 900), *rng.random((2, 900)))
    graph = seed_contigs._build_graph(pairs, pairs.fraction, 600)
    whole = seed_contigs._find_main_paths(graph)
    np.testing.assert_array_equal(whole[0], csgraph.connected_components(graph, directed=False)[1])
    monkeypatch.setattr(seed_contigs, "BATCH_NODES", 50)
    np.testing.assert_equal(seed_contigs._find_main_paths(graph), whole)
