"""Maps and contigs that are inconsistent with each other."""

from dataclasses import replace

import numpy as np
import pytest

from tests.methods.anchoring.factories import (
    add_anchored_map,
    create_marker_project,
    create_project,
    find_doubts,
    format_layout,
    generate_bases,
    place_markers,
    write_fasta,
)
from tests.methods.markers.factories import (
    attach_true_map,
    build_genetic_map,
    remove_marker_interval,
    simulate_cross,
)
from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.methods.anchoring.io import scaffolds
from workbench.methods.markers.io.exports import write_allmaps
from workbench.project.project import Project


@pytest.mark.parametrize("keep", [None, "order"])
def test_joins_that_a_map_took_from_the_contigs_do_not_support_them(tmp_path, keep):
    data = attach_true_map(
        remove_marker_interval(simulate_cross(markers=600, individuals=50), 30, 110)
    )
    data = replace(data, bp=np.ceil(data.bp / 1000))
    contigs = {f"chr{key}": generate_bases(200_000, key) for key in (1, 2, 3)}
    with create_project(tmp_path, write_fasta(tmp_path / "c.fa", contigs)) as project:
        (cross,) = project.add([data], [build_genetic_map(data, keep=keep)])
        joins = len(find_doubts(project, cross, "joined by the file"))
    with Project(tmp_path / "project.cwb") as project:
        map = add_anchored_map(project)
        assert joins and f"parted at {joins} join" in " ".join(map.provenance.notes)
        assert (
            len(find_doubts(project, map, "joined groups") + find_doubts(project, map, "conflict"))
            == joins
        )
    write_allmaps(tmp_path / "map.csv", cross, [data], Job(1))
    rows = (tmp_path / "map.csv").read_text().splitlines()[1:]
    assert len({row.split(",")[2] for row in rows}) == 3 + joins


def test_equal_maps_that_differ_by_a_translocation_fuse_nothing(tmp_path):
    first = (
        place_markers(1, "abcdefgh") | place_markers(2, "ijklmnop") | place_markers(3, "qrstuvwx")
    )
    second = (
        place_markers(1, "abcdmnop") | place_markers(2, "ijklefgh") | place_markers(3, "qrstuvwx")
    )
    with create_marker_project(tmp_path, first=first, second=second) as project:
        actual = [
            entry.replace("+ ", "") for entry in format_layout(add_anchored_map(project)).values()
        ]
    assert actual == ["abcdefgh+", "ijklmnop+", "qrstuvwx+"]


def test_unrelated_maps_are_refused(tmp_path):
    names = [f"c{number}" for number in range(36)]
    first, second = {}, {}
    for key in range(3):
        first |= place_markers(key, names[12 * key :][:12])
        second |= place_markers(key, names[key::3])
    with (
        create_marker_project(tmp_path, 2000, first=first, second=second) as project,
        pytest.raises(WorkbenchError, match="unrelated"),
    ):
        add_anchored_map(project)


def test_a_map_whose_markers_are_scattered_over_the_contigs_is_not_used(tmp_path):
    names, rng = list("abcdefghijklmnopqrstuvwxyz"), np.random.default_rng(0)
    unrelated = {name: [(rng.integers(5), 100 * rng.random()) for _ in range(6)] for name in names}
    with create_marker_project(tmp_path, cross=place_markers(1, names), alien=unrelated) as project:
        map = add_anchored_map(project)
    assert format_layout(map) == {"chr1": " ".join(f"{name}+" for name in names)}
    assert "alien is not used" in " ".join(map.provenance.notes)


@pytest.mark.parametrize(
    "group, expected", [(1, "a+ b+"), (2, "a+ b?")], ids=["allele", "paralogue"]
)
def test_primary_contig_keeps_markers_shared_with_a_haplotig(tmp_path, group, expected):
    contigs = {
        "a": generate_bases(90_000),
        "b": generate_bases(90_000),
        "h": generate_bases(80_000),
    }
    positions = [("a", 0), ("a", 1), ("a", 2), ("b", 3), ("b", 4), ("b", 5), ("h", 4), ("h", 5)]
    bed = [
        f"{name.upper()}\t{n % 3 * 30_000}\t{n % 3 * 30_000 + 1}\tSNP{n}" for name, n in positions
    ]
    (tmp_path / "places.bed").write_text("\n".join(bed))
    rows = [f"snp{n},{1 if n < 4 else group},{2 * n}" for n in range(6)]
    (tmp_path / "map.csv").write_text("\n".join(["marker,chromosome,cM", *rows]))
    paths = write_fasta(tmp_path / "c.fa", contigs), tmp_path / "places.bed", tmp_path / "map.csv"
    with create_project(tmp_path, *paths) as project:
        assert format_layout(add_anchored_map(project)) == {"chr1": expected}


def test_fasta_export_does_not_depend_on_block_size(project, tmp_path, monkeypatch):
    map, paths = project.maps[-1], [tmp_path / "whole.fa", tmp_path / "pieces.fa"]
    for path, size in zip(paths, (1 << 30, 9_999), strict=True):
        monkeypatch.setattr(scaffolds, "WRITE_CHUNK_BASES", size)
        scaffolds.write_fasta(path, map, project.datasets_of(map), Job(1))
    assert paths[0].read_bytes() == paths[1].read_bytes()
