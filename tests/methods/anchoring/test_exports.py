import re
from collections import defaultdict

import numpy as np
import pytest
from click.testing import CliRunner

from tests.factories import assert_same_map
from tests.methods.anchoring.factories import (
    accept_doubts,
    add_anchored_map,
    anchor_project,
    create_marker_project,
    find_doubts,
    format_layout,
)
from workbench.cli.main import root_command
from workbench.core.errors import EditError
from workbench.maps import edits
from workbench.maps.doubts import Decision, decide
from workbench.maps.model import UNPLACED
from workbench.methods.anchoring.result import layouts
from workbench.methods.anchoring.review import curation
from workbench.methods.anchoring.schema import validate_map
from workbench.project.project import Project
from workbench.sequences.fasta import read_fasta
from workbench.serialization.shapes import InconsistentDataError
from workbench.services.export_map import export
from workbench.services.import_files import read_files

COMPLEMENT = str.maketrans("ACGT", "TGCA")


def read_sequences(path):
    return {record.name: record.bases.tobytes().decode() for record in read_fasta(path)}


def assemble_from_agp(path, contigs):
    """Return the sequences that the AGP 2.1 file describes, and the used ranges of each contig."""
    first, *lines = path.read_text().splitlines()
    assert first == "##agp-version\t2.1"
    objects, kinds, used = defaultdict(str), defaultdict(str), defaultdict(list)
    for line in lines[sum(entry.startswith("#") for entry in lines) :]:
        name, start, end, number, kind, a, b, c, d = line.split("\t")
        if kind == "W":
            assert d in "+-?" and name != a
            used[a].append((int(b) - 1, int(c)))
            part = contigs[a][int(b) - 1 : int(c)]
            part = part[::-1].translate(COMPLEMENT) if d == "-" else part
        else:
            assert (b, c, d) in (("scaffold", "yes", "map"), ("contig", "no", "na"))
            assert (kind == "U") == (a == "100")
            part = "N" * int(a)
        assert (int(start), int(number)) == (len(objects[name]) + 1, len(kinds[name]) + 1)
        objects[name] += part
        kinds[name] += "W?"[d == "?"] if kind == "W" else "-|"[c == "no"]
        assert int(end) == len(objects[name])
    # "?" is a whole scaffold, and a scaffold ends only beside one.
    for entry in kinds.values():
        assert re.fullmatch(r"[W?]([-|][W?])*", entry) and not re.search(r"\?-|-\?|W\|W", entry)
    return dict(objects), used


def assert_exports_agree(project, map, genome, directory):
    for suffix in ("agp", "fasta", "chain", "txt"):
        export(project, map, directory / f"out.{suffix}")
    contigs = read_sequences(genome / "contigs.fasta")
    exported = read_sequences(directory / "out.fasta")
    rebuilt, used = assemble_from_agp(directory / "out.agp", contigs)
    assert rebuilt == exported
    for name, bases in contigs.items():
        edges = np.ravel(sorted(used[name]))
        assert (edges[0], edges[-1]) == (0, len(bases)) and (edges[1:-1:2] == edges[2::2]).all()
    chains = [
        entry.split() for entry in (directory / "out.chain").read_text().split("\n\n") if entry
    ]
    assert len(chains) == sum(len(entry) for entry in used.values())
    for _, _, old, size, plus, start, end, new, length, sign, first, last, _, block in chains:
        assert (int(size), int(length), plus) == (len(contigs[old]), len(exported[new]), "+")
        assert int(block) == int(end) - int(start)
        low, high = (
            (int(length) - int(last), int(length) - int(first))
            if sign == "-"
            else (int(first), int(last))
        )
        lifted = exported[new][low:high]
        assert contigs[old][int(start) : int(end)] == (
            lifted[::-1].translate(COMPLEMENT) if sign == "-" else lifted
        )
    assert (
        f"{sum(len(entry) for entry in contigs.values()):,}" in (directory / "out.txt").read_text()
    )


def create_random_edit(project, map, rng):
    analyzer, rows = project.get_analyzer(map), layouts.list_live_rows(map)
    row, (group, other_group) = rng.choice(rows), rng.choice(list(map.groups), 2).tolist()
    first, last = (map.placements.extra[name][row] for name in ("first_base", "last_base"))
    choices = [
        lambda: curation.break_contig(map, analyzer.result, row, int(rng.integers(first, last))),
        lambda: curation.orient_contigs(
            map, analyzer.result, np.array([row]), int(rng.integers(-1, 2))
        ),
        lambda: curation.resize_gaps(map, analyzer.result, group),
        lambda: edits.merge(map, analyzer.find_best_join(map, group, other_group).join),
        lambda: edits.split(map, group, rng.uniform(*map.get_extent(group))),
        lambda: edits.flip(map, group),
        lambda: edits.move(map, [row], rng.normal(0, 1e6), other_group),
        lambda: edits.remove(map, [row]),
        lambda: edits.restore(map, analyzer.find_best_places(map, np.array([row]))),
        lambda: edits.rename(map, group, rng.choice(["seq0001", "two words", "two_words", "#1"])),
    ]
    return choices[rng.integers(len(choices))]()


@pytest.mark.parametrize("seed", [1, 2])
def test_every_base_is_exported_once_after_any_edits(genome, project, tmp_path, seed):
    rng, first = np.random.default_rng(seed), project.map()
    map = accept_doubts(project, first) if seed == 1 else first
    for _ in range(40):
        try:
            map = project.edit(map, create_random_edit(project, map, rng))
        except EditError:
            continue
    find_doubts(project, map, "conflict")
    assert len(layouts.list_live_rows(map)) > len(map.items)
    assert_exports_agree(project, map, genome, tmp_path)
    while project.history(map).done:
        map = project.undo(map)
        validate_map(map, project.datasets_of(map))
    assert format_layout(map) == format_layout(first) and len(layouts.list_live_rows(map)) == len(
        map.items
    )


def test_the_map_has_the_coordinates_of_the_agp_file(project, tmp_path):
    map = accept_doubts(project, project.map())
    export(project, map, tmp_path / "out.agp")
    cells = [line.split("\t") for line in (tmp_path / "out.agp").read_text().splitlines()]
    starts = [int(entry[1]) - 1 for entry in cells if entry[0][:3] == "chr" and entry[4] == "W"]
    assert starts == map.placements.start[layouts.list_placed_rows(map)].tolist()


def test_decisions_persist_across_reopening_and_rebuilding(project):
    first = project.map()
    broken, kept, *others = find_doubts(project, first, "conflict")
    map = project.edit(first, decide(first, broken, Decision.ACCEPTED))
    map = project.edit(map, decide(map, kept, Decision.REJECTED))
    project.close()
    with Project(project.path) as reopened:
        assert_same_map(reopened.map(), map)
        again = add_anchored_map(reopened, break_conflicts=True)
        parts = np.bincount(again.placements.item)
        names = [entry.names[0] for entry in (broken, kept, *others)]
        assert [parts[again.item_index[name]] for name in names] == [2, 1, 2, 2]
        assert not (again.placements.flaw == "conflict").any()
        assert len(anchor_project(reopened, afresh=True).placements) == len(first.items)


def test_removed_contig_is_restored_to_its_position(project):
    map = project.map()
    row = map.rows(0)[map.placements.score[map.rows(0)].argmax()]
    removed = project.edit(map, edits.remove(map, [row]))
    assert removed.placements.group[row] == UNPLACED
    places = project.get_analyzer(map).find_best_places(removed, np.array([row]))
    assert format_layout(project.edit(removed, edits.restore(removed, places))) == format_layout(
        map
    )


def test_a_wrong_move_lowers_the_score_and_the_confidence(project):
    map, analyzer = project.map(), project.get_analyzer(project.map())
    row = map.rows(0)[map.placements.score[map.rows(0)].argmax()]
    before = analyzer.compute_group_scores(map, 1)
    moved = project.edit(map, edits.move(map, [row], 3e6 - map.placements.start[row], 1))
    after = analyzer.compute_group_scores(moved, 1)
    assert after.score < before.score - 2 and after.confidence[after.rows == row] < 0.1


def test_import_and_anchor_commands_build_chromosomes(genome, tmp_path):
    def run_command(*arguments):
        return CliRunner().invoke(root_command, [str(argument) for argument in arguments])

    path = tmp_path / "p.cwb"
    assert run_command("import", genome / "genetic1.csv", "-o", path).exit_code == 0
    assert "no contigs to anchor" in run_command("anchor", path).stderr
    assert run_command("import", genome / "contigs.fasta", "-o", path).exit_code == 0
    assert "not MAP=WEIGHT" in run_command("anchor", path, "--weight", "genetic1").stderr
    assert (
        "on chromosomes"
        in run_command("anchor", path, "--weight", "genetic1=2", "--name", "v1").stdout
    )
    with Project(path) as project:
        assert project.map("v1").provenance.settings["weight of genetic1"] == 2
        assert_exports_agree(project, project.map(), genome, tmp_path)


@pytest.mark.parametrize("columns", [{"first_base": 2}, {"last_base": 10**8}, {"item": 0}])
def test_stored_rows_that_lose_or_repeat_a_base_are_refused(project, columns):
    map = project.map()
    placements = map.placements.replace_rows(np.array([3]), **columns)
    with pytest.raises(InconsistentDataError):
        validate_map(map.replace(placements=placements), project.datasets_of(map))


def test_unplaced_contig_name_does_not_become_agp_comment(tmp_path):
    markers = {name: [(1, 10 * index), (1, 10 * index + 5)] for index, name in enumerate("ab")}
    create_marker_project(tmp_path, genetic=markers).close()
    fasta_path = tmp_path / "c.fa"
    fasta_path.write_text(fasta_path.read_text() + ">#c\nACGTACGT\n")
    with Project(tmp_path / "project.cwb") as project:
        project.add(read_files([fasta_path]).datasets)
        export(project, add_anchored_map(project), tmp_path / "out.agp")
    objects, used_ranges = assemble_from_agp(tmp_path / "out.agp", read_sequences(fasta_path))
    assert objects["unplaced_#c"] == "ACGTACGT" and used_ranges["#c"] == [(0, 8)]
