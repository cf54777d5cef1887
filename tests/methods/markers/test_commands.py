import json

import pytest
from click.testing import CliRunner

from workbench.cli.main import root_command


def run_command(*arguments):
    return CliRunner().invoke(root_command, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    "name, change", [("dh", "junk=0.05"), ("f2", "dominant=0.3"), ("dh", "cross=bc")]
)
def test_simulate_map_export_and_evaluate(tmp_path, name, change):
    directory, project = tmp_path / "set", tmp_path / "map.cwb"
    run_command(
        "simulate", name, directory, "markers=400", "chromosomes=2", "individuals=120", change
    )
    result = run_command("markers", "map", next(directory.glob("genotypes.*")), "-o", project)
    assert "in 2 linkage groups" in result.output
    metrics = json.loads(run_command("evaluate", project, directory, "--json").output)
    assert (metrics["f_score"], metrics["junk_placed"]) == (1, 0)
    assert metrics["order_error"] < 1.5
    run_command("export", project, tmp_path / "map.tsv")
    table = run_command(
        "evaluate", tmp_path / "map.tsv", directory, "--json", "--method", "markers"
    )
    assert json.loads(table.output) == pytest.approx(metrics, abs=0.05)


def test_unknown_cross_is_requested_and_nothing_is_written(tmp_path):
    source = tmp_path / "cross.csv"
    source.write_text("marker,p,q,r,s\nm1,A,B,A,B\nm2,A,B,B,B\n")
    result = run_command("markers", "map", source, "-o", tmp_path / "map.cwb")
    assert result.exit_code and "--cross" in result.stderr
    assert list(tmp_path.iterdir()) == [source]
