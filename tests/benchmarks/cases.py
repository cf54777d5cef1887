"""A modest project for each kind of map, and what its jobs are given."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tests.benchmarks import conversions

HOLDOUT_INTERVAL = 20  # every n-th clone is added to the finished map


class BenchmarkCase(NamedTuple):
    simulation: str
    scaled_fields: dict[str, float]  # fields of the simulation, at scale 1
    jobs: dict[str, Callable]  # (datasets, directory) -> (data, extra inputs)
    viewed_job: str  # the job whose map is viewed and exported
    fixed: dict[str, Any]
    convert: Callable  # (directory, datasets, simulated files) -> more files

    def compute_changes(self, scale):
        scaled = {
            field: max(round(value * scale), 1) if isinstance(value, int) else value * scale
            for field, value in self.scaled_fields.items()
        }
        return self.fixed | scaled


def _select_all(datasets, _):
    return datasets, {}


def _split_off_reference(datasets, _):
    return datasets[:1], {"reference": datasets[1:]}


def _add_positions(datasets, directory):
    return datasets, {"positions": conversions.write_true_positions(directory)}


def _select_initial_clones(datasets, _):
    (data,) = datasets
    return [conversions.select_clones(data, lambda index: index % HOLDOUT_INTERVAL > 0)], {}


def _select_holdout_clones(datasets, _):
    (data,) = datasets
    return [conversions.select_clones(data, lambda index: index % HOLDOUT_INTERVAL == 0)], {}


CASES = {
    "clones": BenchmarkCase(
        "hicf",
        {"genome_mb": 25.0},
        {"clones assemble": _select_initial_clones, "clones add": _select_holdout_clones},
        "clones assemble",
        {},
        conversions.convert_clones,
    ),
    "probes": BenchmarkCase(
        "oligo-large",
        {"genome_mb": 3.0},
        {"probes assemble": _select_all},
        "probes assemble",
        {},
        conversions.convert_probes,
    ),
    "markers": BenchmarkCase(
        "dh",
        {"markers": 5000},
        {"markers group": _select_all, "markers map": _add_positions, "markers space": _select_all},
        "markers map",
        {"individuals": 200, "junk": 0.01},
        conversions.convert_markers,
    ),
    "alignment": BenchmarkCase(
        "label",
        {"genome_mb": 12.0, "molecules": 1500},
        {"optical align": _split_off_reference},
        "optical align",
        {},
        conversions.convert_molecules,
    ),
    "assembly": BenchmarkCase(
        "label-assembly",
        {"genome_mb": 3.0, "molecules": 500, "variants": 3},
        {"optical assemble": _split_off_reference},
        "optical assemble",
        {},
        lambda *_: (),
    ),
    "anchoring": BenchmarkCase(
        "genome",
        {"genome_mb": 20.0, "contigs": 300, "chimeras": 4, "markers": 1000},
        {"anchor": _select_all},
        "anchor",
        {},
        conversions.convert_genome,
    ),
}
