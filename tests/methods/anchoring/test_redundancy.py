"""Haplotype maps, overlapping contigs, and which of a map and a contig is wrong."""

import numpy as np
import pytest

from tests.methods.anchoring.factories import (
    accept_doubts,
    add_anchored_map,
    create_project,
    create_simulated_project,
    find_doubts,
    format_layout,
    generate_bases,
)
from tests.methods.anchoring.test_physical import GENOME, create_optical_project, slice_genome
from workbench.compute.jobs import Job
from workbench.methods.anchoring.schema import validate_map
from workbench.methods.optical.io.cmap import read_cmap, write_cmap
from workbench.sequences.fasta import reverse_complement
from workbench.services.import_files import read_files
from workbench.services.simulate import evaluate

TILING = {f"c{n}": slice_genome(500 * n, 500 * n + 495) for n in range(6)}
TILING_LAYOUT = {"super1": "c0+ c1+ c2+ c3+ c4+ c5+"}


def get_tables(project, map):
    tables = project.get_analyzer(map).build_tables(map, Job(1))
    return {
        title: list(zip(*(column.tolist() for column in table.values()), strict=True))
        for title, table in tables.items()
    }


@pytest.mark.parametrize(
    "maps",
    [
        [GENOME, reverse_complement(GENOME)],
        [slice_genome(0, 2200), slice_genome(900, 3000)],
        [
            GENOME,
            np.concatenate(
                [
                    slice_genome(0, 1100),
                    reverse_complement(slice_genome(1100, 1400)),
                    slice_genome(1400, 2900),
                ]
            ),
        ],
    ],
    ids=["same locus", "staggered", "heterozygous inversion"],
)
def test_haplotype_maps_give_one_scaffold(tmp_path, maps):
    with create_optical_project(tmp_path, TILING, maps) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == TILING_LAYOUT and not find_doubts(project, map, "conflict")
    assert map.get_extent(0)[1] == pytest.approx(2_995_000, abs=5000)
    assert [source.name for source in map.model.links.sources] == [
        "optical",
        "optical, haplotype 2",
    ]


def test_maps_that_share_a_long_repeat_are_not_haplotypes(tmp_path):
    other = np.concatenate(
        [generate_bases(800_000, 1), slice_genome(1150, 1350), generate_bases(800_000, 2)]
    )
    contigs = TILING | {"x": other[:600_000], "y": other[600_000:1_200_000], "z": other[1_200_000:]}
    with create_optical_project(tmp_path, contigs, [GENOME, other]) as project:
        map = add_anchored_map(project)
    assert format_layout(map) == TILING_LAYOUT | {"super2": "x+ y+ z+"}
    assert len(map.model.links.sources) == 1


def test_simulated_diploid_maps_anchor_the_genome(tmp_path):
    with create_simulated_project(tmp_path, haplotypes=2) as project:
        metrics = evaluate(accept_doubts(project, add_anchored_map(project)), tmp_path)
    assert metrics["anchored"] > 0.97 and metrics["ordered_and_oriented"] > 0.98
    assert (metrics["groups"], metrics["false_alarms"]) == (2, 0)


def test_contained_contig_is_unplaced_with_the_true_reason(tmp_path):
    contigs = TILING | {"copy": reverse_complement(slice_genome(1100, 1300))}
    with create_optical_project(tmp_path, contigs, [GENOME]) as project:
        map = add_anchored_map(project)
        tables = get_tables(project, map)
    assert format_layout(map) == TILING_LAYOUT
    assert tables["Unplaced contigs"] == [("copy", 200_000, "overlaps c2")]
    assert tables["Overlaps"] == [("copy", 1, 200_000, "c2", "map 1 of optical", True)]


@pytest.mark.parametrize("overlap_kb, strand", [(8, "+"), (60, "-"), (300, "+")])
def test_confirmed_overlap_is_trimmed_exactly(tmp_path, overlap_kb, strand):
    middle = slice_genome(1000 - overlap_kb, 1200).copy()
    middle[500::200] = ord("A")  # two assemblies of one locus differ
    contigs = {
        "a": slice_genome(0, 1000),
        "b": middle if strand == "+" else reverse_complement(middle),
        "c": slice_genome(1205, 2000),
    }
    with create_optical_project(tmp_path, contigs, [GENOME]) as project:
        map = accept_doubts(project, add_anchored_map(project), "overlap")
        validate_map(map, project.datasets_of(map))
        for result in (map, add_anchored_map(project)):
            assert format_layout(result) == {"super1": f"a+ b{strand} c+"}
            (trimmed,) = get_tables(project, result)["Unplaced contigs"]
            assert trimmed[:2] == ("b", 1000 * overlap_kb)
        assert not find_doubts(project, map, "overlap")


def test_overlap_that_the_sequence_contradicts_is_not_trimmed(tmp_path):
    unrelated = generate_bases(200_000, 5).tobytes().replace(b"CTTAAG", b"CTTAAA")
    middle = np.concatenate([np.frombuffer(unrelated[:30_000], np.uint8), slice_genome(1000, 1500)])
    with create_optical_project(
        tmp_path, {"a": slice_genome(0, 1000), "b": middle}, [GENOME]
    ) as project:
        assert not find_doubts(project, add_anchored_map(project), "overlap")


def test_map_is_blamed_where_two_contigs_stop_matching_it(tmp_path):
    misjoined = np.concatenate([slice_genome(0, 750), slice_genome(2250, 3000)])
    with create_optical_project(tmp_path, TILING, [misjoined]) as project:
        map = add_anchored_map(project, break_conflicts=True)
        (doubt,) = project.get_analyzer(map).find_doubts(map, Job(1))
    assert sorted(format_layout(map).values()) == ["c0+ c1+", "c4+ c5+"]
    assert (doubt.kind, doubt.names) == ("misjoined map", ("c1", "c4"))


def test_real_cowpea_chimeras_are_cut_and_its_misjoined_map_is_blamed(real_data, tmp_path):
    paths = (real_data / "anchoring" / f"cowpea_{name}.cmap" for name in ("contigs", "optmap"))
    with create_project(tmp_path, *paths) as project:
        map = add_anchored_map(project)
        tables = get_tables(project, map)
    assert [row[0] for row in tables["Conflicts"]] == ["SEQ_2", "SEQ_4"]
    assert map.model.breakpoints.position == pytest.approx([3_063_437, 1_657_855], abs=5000)
    ((title, position, _),) = tables["Misjoined maps"]
    assert title.startswith("map 29 ") and position == pytest.approx(505_105, abs=15_000)
    assert not any("no link" in row[2] for row in tables["Unplaced contigs"])


def test_consensus_map_with_a_key_file_is_evidence(tmp_path):
    with create_optical_project(tmp_path, TILING, [GENOME]) as project:
        maps = read_cmap(tmp_path / "optical.cmap")
        coverage = np.full(len(maps.positions), 40, np.float32)
        write_cmap(tmp_path / "own.cmap", maps.replace(names=np.array(["ctg1"]), coverage=coverage))
        project.add(read_files([tmp_path / "own.cmap"]).datasets)
        assert (tmp_path / "own_key.txt").exists()
        assert format_layout(add_anchored_map(project, {"optical": 0})) == TILING_LAYOUT


def test_short_contig_with_one_marker_is_oriented_by_its_gap(tmp_path):
    """The contig has too few sites for an alignment."""
    with create_optical_project(tmp_path, TILING, [GENOME]) as project:
        sites = read_cmap(tmp_path / "optical.cmap").positions.astype(int)
    steps = np.diff(sites)
    first = next(
        n
        for n in range(200, 400)
        if steps[n - 1] > 8000 and 3000 < steps[n] < 6000 and steps[n + 1] > 5000
    )
    start, end = sites[first] - 7000, sites[first + 1] + 1000
    contigs = {
        "a": GENOME[: start - 500],
        "b": reverse_complement(GENOME[start:end]),
        "c": GENOME[end + 500 :],
    }
    (directory := tmp_path / "split").mkdir()
    (directory / "cross.csv").write_text(
        "a,1000,1,0\na,500000,1,1\nb,1000,1,2\nc,1000,1,2.1\nc,900000,1,4\n"
    )
    with create_optical_project(directory, contigs, [GENOME], directory / "cross.csv") as project:
        assert format_layout(add_anchored_map(project)) == {"chr1": "a+ b- c+"}
