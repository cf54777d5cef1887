from itertools import pairwise

import numpy as np
import pytest

from tests.factories import assert_same_map
from tests.methods.anchoring.factories import (
    accept_doubts,
    add_anchored_map,
    anchor_project,
    create_project,
    find_doubts,
    format_layout,
    generate_bases,
    write_fasta,
)
from ui.methods.anchoring.genome import build_genome_overview
from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Group, Map, Placements
from workbench.methods.clones.datasets import CloneMarkerHits, Fingerprints
from workbench.methods.optical.io.cmap import write_cmap
from workbench.methods.optical.io.digestion import digest_sequences
from workbench.sequences.fasta import FastaRecord, read_fasta, reverse_complement
from workbench.services.export_map import export
from workbench.services.simulate import evaluate
from workbench.simulation.truth import read_truth

GENOME = generate_bases(3_000_000)


def test_both_maps_together_beat_either_alone(genome, project):
    both = evaluate(accept_doubts(project, project.map()), genome)
    assert (
        both["anchored"] > 0.97 and both["ordered"] > 0.99 and both["ordered_and_oriented"] > 0.98
    )
    assert (both["chimeras_flagged"], both["false_alarms"], both["groups"]) == (4, 0, 2)
    for excluded in ("optical", "genetic1"):
        alone = evaluate(anchor_project(project, weights={excluded: 0}), genome)
        correct = [entry["anchored"] * entry["ordered_and_oriented"] for entry in (alone, both)]
        assert correct[0] < correct[1] - 0.05


def test_measured_gaps_are_the_true_ones(genome, project):
    map, truth, errors = project.map(), read_truth(genome / "truth.tsv"), []
    placements = map.placements
    for rows in map.get_rows_by_group().values():
        for pair in list_adjacent_pairs(map, rows, truth):
            (left, right), (left_truth, right_truth) = pair
            if (gap := placements.start[right] - placements.end[left]) > 100:
                errors.append(
                    abs(
                        gap
                        - max(
                            right_truth.start - left_truth.end, left_truth.start - right_truth.end
                        )
                    )
                )
    assert len(errors) > 50 and np.median(errors) < 500


def list_adjacent_pairs(map, rows, truth):
    named = zip(pairwise(rows), pairwise(map.names(rows)), strict=True)
    return [(pair, [truth[n] for n in names]) for pair, names in named if set(names) <= set(truth)]


def test_threads_do_not_change_the_map(project):
    one, two = (anchor_project(project, job=Job(threads)) for threads in (1, 2))
    assert_same_map(one, two.replace(id=one.id, provenance=one.provenance))


def create_optical_project(directory, contigs, maps, *extra_files, enzyme="DLE-1"):
    digests = digest_sequences(
        (FastaRecord(str(n), bases) for n, bases in enumerate(maps, 1)), "DLE-1"
    )
    write_cmap(
        directory / "optical.cmap", digests.replace(enzyme=enzyme, lengths=digests.lengths + 20)
    )
    return create_project(
        directory,
        write_fasta(directory / "c.fa", contigs),
        directory / "optical.cmap",
        *extra_files,
    )


def slice_genome(start_kb, end_kb):
    return GENOME[start_kb * 1000 : end_kb * 1000]


def test_a_contig_that_bridges_two_maps_joins_them(tmp_path):
    contigs = {
        "a": slice_genome(0, 400),
        "b": reverse_complement(slice_genome(420, 900)),
        "c": slice_genome(905, 1500),
    }
    maps = [slice_genome(0, 640), reverse_complement(slice_genome(660, 1500))]
    with create_optical_project(tmp_path, contigs, maps) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"super1": "a+ b- c+"} and not find_doubts(
            project, map, "conflict"
        )
    assert map.placements.start == pytest.approx([0, 420e3, 905e3], abs=1000)


def test_no_direction_is_in_doubt_where_there_are_no_markers(tmp_path):
    """The segment that bridges the two maps lies in a contig that is not yet broken."""
    contigs = {
        "a": slice_genome(0, 300),
        "false": np.concatenate([slice_genome(300, 900), slice_genome(1300, 1700)]),
        "b": slice_genome(900, 1300),
        "c": slice_genome(1700, 2100),
        "d": slice_genome(2100, 2500),
    }
    with create_optical_project(
        tmp_path, contigs, [slice_genome(0, 1490), slice_genome(1510, 2500)]
    ) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"super1": "a+ false+ b+ c+ d+"}
        assert [entry.kind for entry in project.get_analyzer(map).find_doubts(map, Job(1))] == [
            "conflict"
        ]


def test_a_scaffold_is_broken_at_its_run_of_n_and_an_inversion_on_both_sides(tmp_path):
    gap = np.full(500, ord("N"), np.uint8)
    contigs = {
        "false": np.concatenate([slice_genome(0, 300), gap, slice_genome(2000, 2200)]),
        "a": slice_genome(300, 900),
        "turned": np.concatenate(
            [
                slice_genome(900, 1200),
                reverse_complement(slice_genome(1200, 1400)),
                slice_genome(1400, 2000),
            ]
        ),
        "b": slice_genome(2200, 3000),
    }
    with create_optical_project(tmp_path, contigs, [GENOME]) as project:
        map = add_anchored_map(project)
        assert find_doubts(project, map, "conflict")[0].names == ("false", "base 300,000")
        expected = {"super1": "false+ a+ turned+ turned- turned+ false+ b+"}
        assert format_layout(accept_doubts(project, map)) == expected
        assert format_layout(add_anchored_map(project)) == expected


def test_an_indel_and_a_circle_are_no_conflicts(tmp_path):
    contigs = {
        "round": np.concatenate([slice_genome(2700, 3000), slice_genome(0, 400)]),
        "indel": np.concatenate([slice_genome(400, 800), slice_genome(910, 1500)]),
        "c": slice_genome(1500, 2700),
    }
    with create_optical_project(tmp_path, contigs, [GENOME]) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"super1": "round+ indel+ c+"} and not find_doubts(
            project, map, "conflict"
        )


def test_markers_split_a_misjoined_map_and_keep_the_spanning_contig(tmp_path):
    contigs = {f"c{n}": slice_genome(300 * n, 300 * n + 300) for n in range(10)}
    maps = [
        np.concatenate([slice_genome(0, 750), slice_genome(2250, 3000)]),
        slice_genome(750, 1500),
        slice_genome(1500, 2250),
    ]
    rows = (f"c{n // 6},{n % 6 * 50_000 + 900},{n // 30 + 1},{n % 30}\n" for n in range(60))
    (tmp_path / "cross.csv").write_text("".join(rows))
    with create_optical_project(tmp_path, contigs, maps, tmp_path / "cross.csv") as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"chr1": "c0+ c1+ c2+ c3+ c4+", "chr2": "c5+ c6+ c7+ c8+ c9+"}
        assert not find_doubts(project, map, "conflict") and find_doubts(
            project, map, "misjoined map"
        )


def test_inversion_between_optical_map_and_markers_raises_a_doubt(tmp_path):
    """The inversion's ends are too close in cM for the markers to split the optical map."""
    contigs = {f"c{n}": slice_genome(300 * n, 300 * n + 300) for n in range(10)}
    inverted = [
        slice_genome(0, 900),
        reverse_complement(slice_genome(900, 1800)),
        slice_genome(1800, 3000),
    ]
    rows = (f"c{n // 12},{n % 12 * 25_000 + 900},1,{n / 5}\n" for n in range(120))
    (tmp_path / "cross.csv").write_text("".join(rows))
    with create_optical_project(
        tmp_path, contigs, [np.concatenate(inverted)], tmp_path / "cross.csv"
    ) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"chr1": "c0+ c1+ c2+ c5- c4- c3- c6+ c7+ c8+ c9+"}
        repaired = accept_doubts(project, map, "inverted stretch")
        assert format_layout(repaired) == {"chr1": " ".join(f"c{n}+" for n in range(10))}


def test_a_map_that_names_no_enzyme_asks_for_it(tmp_path):
    contigs = {"a": slice_genome(0, 400), "b": slice_genome(400, 900)}
    with create_optical_project(tmp_path, contigs, [GENOME], enzyme="") as project:
        with pytest.raises(WorkbenchError, match="does not name its enzyme"):
            add_anchored_map(project)
        with pytest.raises(WorkbenchError, match="Is the enzyme right"):
            add_anchored_map(project, enzyme="BspQI")
        assert format_layout(add_anchored_map(project, enzyme="DLE-1")) == {"super1": "a+ b+"}


def test_the_real_mock_scaffolds_of_e_coli(real_data, tmp_path):
    names = "ecoli_mock_scaffolds_BspQI.cmap", "ecoli_consensus.cmap"
    with create_project(tmp_path, *(real_data / "optical" / name for name in names)) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == {"super1": "scaffold_2+ scaffold_3+ scaffold_4+ scaffold_1+"}
        assert not find_doubts(project, map, "conflict")


def add_clone_map(project, markers_kb):
    """Add two contigs of 100 kb clones without bands, one every 20 kb, from 0 and 1,500 kb."""
    start = np.append(np.arange(0, 1400, 20), np.arange(1500, 2900, 20))
    names, group = to_text_array([f"bac{kb}" for kb in start]), (start >= 1500) * 1
    hits = [
        (f"bac{kb}", f"m{position}")
        for position in markers_kb
        for kb in start
        if kb <= position < kb + 100
    ]
    data = Fingerprints(
        name="bacs",
        names=names,
        offsets=np.zeros(len(names) + 1, np.int64),
        bands=np.empty(0, np.float32),
        channels=np.empty(0, np.uint8),
        hits=CloneMarkerHits(*(to_text_array(column) for column in zip(*hits, strict=True))),
    )
    position = (start - 1500 * group) / 4
    placements = Placements.from_columns(len(names), group=group, start=position, end=position + 25)
    groups = {0: Group("ctg1"), 1: Group("ctg2")}
    fields = {"datasets": (data.id,), "items": names, "placements": placements, "groups": groups}
    project.add([data], [Map(name="bacs", method="clones", unit="bands", **fields)])
    return start


def test_clone_ends_order_contigs_and_marker_hits_carry_them_to_a_linkage_group(tmp_path):
    edges = {
        "a": (0, 500),
        "b": (1100, 560),
        "c": (1130, 1480),
        "d": (1500, 2300),
        "e": (2320, 3000),
    }
    markers = [300, 900, 1300, 1800, 2600]
    (tmp_path / "x.map").write_text(
        "group 1\n" + "".join(f"m{position} {position / 100}\n" for position in markers)
    )
    ends = [
        f"{name}\t{abs(position - first) * 1000}\t{abs(position - first) * 1000 + 1}"
        f"\tbac{kb}.{end}\n"
        for kb in range(0, 2900, 20)
        for end, position in (("F", kb + 1), ("R", kb + 99))
        for name, (first, last) in edges.items()
        if min(first, last) < position < max(first, last)
    ]
    (tmp_path / "ends.bed").write_text("".join(ends))
    fasta = write_fasta(
        tmp_path / "c.fa", {name: slice_genome(*sorted(e)) for name, e in edges.items()}
    )
    with create_project(tmp_path, fasta, tmp_path / "ends.bed", tmp_path / "x.map") as project:
        add_clone_map(project, markers)
        map = add_anchored_map(project)
        assert format_layout(map) == {"chr1": "a+ b- c+ d+ e+"}
        gaps = map.placements.start[1:] - map.placements.end[:-1]
        assert gaps == pytest.approx([60e3, 30e3, 100, 20e3], abs=15e3) and gaps[2] == 100
        assert format_layout(add_anchored_map(project, contigs="bacs")) == {"chr1": "ctg1+ ctg2+"}


@pytest.mark.parametrize("markers", ["", "a,9000,1,0\n", "gone,9000,1,0\n"])
def test_single_contig_is_shown_and_exported(tmp_path, markers):
    (tmp_path / "cross.csv").write_text(markers)
    contigs = {"a": slice_genome(0, 600), "tiny": slice_genome(0, 1)[:12]}
    with create_optical_project(
        tmp_path, contigs, [GENOME], *[tmp_path / "cross.csv"] * bool(markers)
    ) as project:
        map = add_anchored_map(project)
        assert format_layout(map) == ({"chr1": "a?"} if markers.startswith("a") else {})
        analyzer, job = project.get_analyzer(map), Job(1)
        assert not analyzer.find_doubts(map, job) and analyzer.build_charts(map, job)
        assert analyzer.build_tables(map, job)["Totals"]["bases"][0] == 600_012
        assert analyzer.score_pairs(np.arange(2), np.arange(2))[0, 1] == 0
        assert build_genome_overview(map, analyzer.result).rows.size == 2
        export(project, map, tmp_path / "out.fasta")
    assert sorted(len(entry.bases) for entry in read_fasta(tmp_path / "out.fasta")) == [12, 600_000]
