import csv
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from workbench import api
from workbench.cli.main import root_command
from workbench.project.project import Project
from workbench.services.demo.demo_project import inject_errors
from workbench.services.simulate import simulate


def run_workbench(*arguments):
    command = [sys.executable, "-c", "from workbench.cli.main import main; main()"]
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def bands(tmp_path_factory):
    return simulate("hicf", tmp_path_factory.mktemp("data"), {"genome_mb": 3})[0]


def test_from_bands_to_a_table(bands, tmp_path):
    project, table = tmp_path / "p.h5", tmp_path / "p.tsv"
    built = run_workbench("clones", "assemble", bands, "-o", project, "--insert-kb", 130)
    assert built.returncode == 0 and "contigs" in built.stdout.splitlines()[-1]
    run_workbench("clones", "assemble", bands, "-o", project, "--threshold", 200, "--threads", 1)
    first, second = json.loads(run_workbench("info", project, "--json").stdout)["maps"]
    assert first["placed"] > 250 and second["placed"] < first["placed"] / 2
    assert run_workbench("export", project, table, "--map", first["name"]).returncode == 0
    rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
    assert list(rows[0])[:6] == ["name", "group", "start", "end", "strand", "score"]
    lengths = [float(row["end_kb"]) - float(row["start_kb"]) for row in rows if row["group"]]
    assert len(rows) == first["items"] and sum(lengths) / len(lengths) == pytest.approx(130, 0.02)


def test_bad_input_gets_one_message_and_writes_nothing(bands, tmp_path):
    lines = bands.read_text().splitlines()
    lines[4] = "12x4"
    (bad := tmp_path / "bad.bands").write_text("\n".join(lines))
    run = run_workbench("clones", "assemble", bad, "-o", tmp_path / "p.cwb")
    assert run.returncode and len(run.stderr.splitlines()) == 1
    assert "bad.bands, line 5" in run.stderr
    assert list(tmp_path.iterdir()) == [bad]


def test_a_missing_file_is_named(tmp_path):
    run = run_workbench("info", tmp_path / "none.cwb")
    assert run.returncode and "none.cwb" in run.stderr and "Traceback" not in run.stderr


def test_help_imports_nothing_slow():
    code = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules));"
        "from workbench.cli.main import main; main()"
    )
    words = subprocess.check_output([sys.executable, "-c", code, "--help"], text=True).split()
    assert "clones" in words and not {"numpy", "numba", "h5py", "PySide6"} & set(words)


def test_a_file_is_kept_once_and_can_be_deleted(bands, tmp_path):
    project = tmp_path / "p.cwb"
    for name in ("one", "two"):
        assert not run_workbench("clones", "assemble", bands, "-o", project, "--name", name).stderr
    assert len(Project(project, read_only=True).datasets) == 1
    refused = run_workbench("delete", project, "--map", "one", "--data", "clones")
    assert refused.returncode and '"two" needs "clones"' in refused.stderr
    assert not run_workbench("delete", project, "--map", "one").returncode
    assert [map.name for map in Project(project, read_only=True).maps] == ["two"]


def test_review_decides_a_filtered_set_as_one_edit(tmp_path):
    path, runner = tmp_path / "p.cwb", CliRunner()
    files = api.simulate("agarose", tmp_path, {"genome_mb": 4.5, "chromosomes": 3}, 5)
    with api.Project(path, create=True) as project:
        project.add(maps=[inject_errors(api.build(project, "clones assemble", *files))])
        group_count = len(project.map().groups)

    def run_review(*options):
        arguments = ["review", str(path), "--kind", "possible join", "--min-chance", "0.99"]
        return runner.invoke(root_command, [*arguments, *options]).output

    assert run_review().startswith("possible join\t")
    preview = run_review("--accept", "--dry-run")
    assert f"Contigs: {group_count} → {group_count - 1}" in preview
    assert run_review("--accept").splitlines()[1:] == preview.splitlines()[1:]
    assert run_review().startswith("No open doubt")
    info = runner.invoke(root_command, ["info", str(path)]).output
    assert "edits: 1" in info and "previous build" in info and "N50" in info
