import re
import subprocess
import sys

import numpy as np
import pytest

from tests.compute.loopback_cluster import ROOT
from workbench import api
from workbench.io.tables import read_rows
from workbench.plugins.registry import list_methods

MANUAL = (ROOT / "docs" / "api.md").read_text("utf-8")


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, namespace = re.findall(r"```python\n(.*?)```", MANUAL, re.S), {}
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"example {number} of api.md", "exec"), namespace)

    header, *lines = (row.cells for row in read_rows(tmp_path / "placements.tsv"))
    table = api.placements(namespace["saved"], namespace["saved"].map("First try"))
    assert list(header) == list(table) and [line[0] for line in lines] == table["name"].tolist()
    scores = [float(line[header.index("score")]) for line in lines[:50]]
    np.testing.assert_allclose(scores, table["score"][:50], rtol=1e-3, atol=0.01)


def test_the_manual_documents_every_public_name():
    jobs = [
        f"{method.name} {recipe.verb}"
        for method in list_methods()
        for recipe in method.file_recipes
    ]
    code = " ".join(re.findall(r"`([^`\n]+)`", MANUAL))
    assert [name for name in api.__all__ + jobs if not re.search(rf"\b{name}\b", code)] == []


def test_a_misspelt_name_is_refused_and_nothing_is_written(tmp_path):
    files = api.simulate("agarose", tmp_path / "data", {"genome_mb": 3})
    with api.Project(tmp_path / "p.cwb", create=True) as project:
        for call, message in (
            (lambda: api.build(project, "clones build", *files), "no job called"),
            (lambda: api.build(project, "clones assemble", *files, treshold=9), "no option"),
            (lambda: api.build(project, "clones assemble", *files, false_joins=-1), "at least"),
            (lambda: api.build(project, "markers map", *files), "another kind of data"),
            (lambda: api.build(project, "markers map", *api.read(*files).datasets), "needs"),
            (lambda: api.read(*files, enzym="BspQI"), "no option enzym"),
            (lambda: api.anchor(project, gap=1), "no option gap"),
        ):
            with pytest.raises(api.WorkbenchError, match=message):
                call()
    assert not project.path.exists()


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import workbench", "numpy click"),
        (
            "from workbench.cli.main import root_command as w; w(['-h'], standalone_mode=False)",
            "numpy",
        ),
        ("from workbench import api", "numba scipy PySide6 distributed"),
    ],
)
def test_slow_modules_are_imported_lazily(code, absent):
    listing = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(listing, cwd=ROOT, text=True).split()
    assert "workbench" in loaded and not set(absent.split()) & set(loaded)


def test_constraints_pass_only_to_a_map_of_the_same_items(tmp_path):
    (bands,) = api.simulate("agarose", tmp_path / "a", {"genome_mb": 3, "chromosomes": 1})
    other = tmp_path / "other.bands"
    other.write_text(bands.read_text().replace("b0", "x0"))
    with api.Project(tmp_path / "p.cwb", create=True) as project:
        first = api.build(project, "clones assemble", bands, name="first")
        first = project.edit(first, api.edits.remove(first, first.rows(0)[:1]))
        first = project.edit(first, api.edits.keep_selection(first, "path", first.items[:2]))
        unrelated = api.build(project, "clones assemble", other)
        assert not unrelated.constraints and not unrelated.selections
        again = api.build(project, "clones assemble", bands)
        assert again.constraints == first.constraints and again.selections == first.selections
        assert 'It honours your verdicts on "first".' in again.provenance.notes
        assert not api.build(project, "clones assemble", bands, afresh=True).constraints
