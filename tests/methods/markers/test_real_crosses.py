import numpy as np
import pytest

from tests.methods.markers.factories import build_genetic_map
from workbench.methods.markers.simulation.evaluation import compute_linkage_metrics, evaluate_map
from workbench.services.import_files import read_files


def import_real_file(real_data, name):
    return read_files([real_data / "markers" / name])


@pytest.mark.parametrize(
    "name, cross, f_score, rho",
    [
        ("barley_bc_asmap.csv", None, 1, 0.99),
        ("barley_dh_OWB_tsl.csv", "dh", 1, 0.999),
        ("wheat_dh_asmap.csv", "dh", 0.98, 0.7),
        ("mouse_f2_listeria.csv", None, 0.98, 0.98),
    ],
)
def test_published_maps_are_reproduced(real_data, name, cross, f_score, rho):
    data = import_real_file(real_data, name).datasets[0]
    placements = build_genetic_map(data, cross=cross).placements
    metrics = compute_linkage_metrics(
        np.array(data.chromosome.tolist()), data.cm, placements.group, placements.start
    )
    assert metrics["f_score"] >= f_score
    assert metrics["worst_rho"] >= rho
    assert metrics["order_error"] < 0.5


@pytest.mark.parametrize(
    "name, cross", [("mouse_bc_hyper.csv", None), ("soy_ril_nam02.csv", "ril")]
)
def test_unlinked_parts_follow_the_files_chromosomes(real_data, name, cross):
    assert (
        len(build_genetic_map(import_real_file(real_data, name).datasets[0], cross=cross).groups)
        == 20
    )


def test_cowpea_follows_its_genome(real_data):
    map = build_genetic_map(
        import_real_file(real_data, "cowpea_ril_CB27xBB.txt").datasets[0], cross="ril"
    )
    metrics = evaluate_map(map, real_data / "markers" / "cowpea_ril_CB27xBB.truth.tsv")
    assert metrics["groups"] <= 14 and metrics["f_score"] > 0.974 and metrics["worst_rho"] > 0.982


def test_one_cross_in_three_formats(real_data):
    names = "mouse_f2_listeria.csv", "listeria.csvr.csv", "listeria.mapmaker.raw"
    first, *others = (import_real_file(real_data, name).datasets[0] for name in names)
    for other in others:
        np.testing.assert_array_equal(other.unpack_calls()[:-2], first.unpack_calls()[:-2])


@pytest.mark.parametrize("name", ["mapchart.mct", "mstmap_output.txt"])
def test_finished_maps(real_data, name):
    (map,) = import_real_file(real_data, name).maps
    assert all(map.get_extent(key)[1] > 10 for key in map.groups)
