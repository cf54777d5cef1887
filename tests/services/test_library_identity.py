"""Curation passes only between datasets of one library."""

from dataclasses import replace

import numpy as np
import pytest

from workbench import api
from workbench.core.datasets import to_text_array
from workbench.methods.clones.datasets import CloneAnnotations, CloneMarkerHits
from workbench.methods.probes.datasets import Hybridizations
from workbench.methods.probes.plugin import METHOD as PROBES_METHOD


def simulate_dataset(name, directory, seed):
    path, *_ = api.simulate(name, directory / str(seed), {"genome_mb": 2}, seed)
    return api.read(path).datasets[0]


@pytest.mark.parametrize("name", ["agarose", "hicf", "cosmid"])
def test_fingerprints_continue_only_the_same_library(name, tmp_path):
    library, unrelated = (simulate_dataset(name, tmp_path, seed) for seed in (1, 2))
    noise = np.random.default_rng(0).normal(0, 0.3, len(library.bands))
    assert library.names.tolist() == unrelated.names.tolist()
    assert not unrelated.has_same_items(library)
    assert replace(library, bands=library.bands + noise).has_same_items(library)
    assert replace(library, bands=library.bands * 30).has_same_items(library)


def test_hybridizations_continue_only_the_same_library(tmp_path):
    name = next(iter(PROBES_METHOD.simulations))
    library, unrelated = (simulate_dataset(name, tmp_path, seed) for seed in (1, 2))
    is_detected = np.random.default_rng(0).random(len(library.call)) < 0.7
    replicate = Hybridizations.from_calls(
        library.calls.select_cells(is_detected),
        name="b",
        names=library.names,
        probes=library.probes,
    )
    assert replicate.has_same_items(library) and not unrelated.has_same_items(library)


def test_annotations_continue_only_with_matching_hits():
    names = to_text_array(["A01", "A02"])
    first, second = (
        CloneAnnotations(
            name="hits", names=names, hits=CloneMarkerHits(names, to_text_array(markers))
        )
        for markers in (["m1", "m2"], ["m2", "m3"])
    )
    assert first.has_same_items(first) and not second.has_same_items(first)
