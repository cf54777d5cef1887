import numpy as np
import pytest

from tests.methods.optical.factories import (
    LABEL_NOISE,
    align_molecules,
    create_molecule,
    create_spaced_reference,
)
from workbench.compute.jobs import Job
from workbench.core.errors import InputError
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.alignment.context import AlignmentContext
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.io.xmap import read_xmap, write_xmap
from workbench.project.project import Project
from workbench.services.export_map import export
from workbench.services.import_files import read_files


def read_rows(path):
    return [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]


def collect_matches(alignments):
    """Return every pair of sites that the alignments match."""
    alignment_indices, pairs = alignments.alignment_indices, alignments.pairs
    return {
        (
            alignments.query[index],
            alignments.target[index],
            alignments.strand[index],
            query + query_offset,
            target + target_offset,
        )
        for index, query, query_count, target, target_count in zip(
            alignment_indices,
            pairs.query_site,
            pairs.query_sites,
            pairs.target_site,
            pairs.target_sites,
            strict=True,
        )
        for query_offset in range(query_count)
        for target_offset in range(target_count)
    }


@pytest.fixture
def written_xmap(tmp_path):
    """A reversed molecule with one missed site, one false site and two unresolved sites."""
    sites = create_spaced_reference(np.random.default_rng(0), 40).positions
    reference = ReferenceMaps.from_sites([np.sort([*sites, sites[20] + 300])], [sites[-1] + 50])
    query = create_molecule(np.sort([*np.delete(sites[10:30], 4), sites[25] + 1100])[::-1])
    alignments = Aligner(reference, LABEL_NOISE).align_queries(query)
    write_xmap(tmp_path / "a.xmap", alignments, query, reference, np.array([12.5]))
    return tmp_path / "a.xmap", alignments


def test_an_entry_follows_the_format(written_xmap):
    (row,) = read_rows(written_xmap[0])
    assert row[7:10] == ["-", "12.50", "4M1D5M1D6M1I4M"]
    assert float(row[3]) > float(row[4])
    assert row[13].startswith("(11,20)(12,19)(13,18)(14,17)(16,16)")
    assert "(21,11)(22,11)" in row[13]
    assert collect_matches(read_xmap(written_xmap[0]).alignments) == collect_matches(
        written_xmap[1]
    )


def test_version_0_1_is_read_from_its_hit_enum(written_xmap):
    path, alignments = written_xmap
    path.write_text("# XMAP File Version:\t0.1\n" + "\t".join(read_rows(path)[0][:10]) + "\n")
    assert collect_matches(alignments) - collect_matches(read_xmap(path).alignments) == {
        (0, 0, -1, 10, 20)
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("(31,1)", "", "cut off"), ("(31,1)", "(31,99)", "do not fit"), ("\t-\t", "\t?\t", "orient")],
)
def test_a_faulty_entry_is_refused(written_xmap, old, new, cause):
    written_xmap[0].write_text(written_xmap[0].read_text().replace(old, new))
    with pytest.raises(InputError, match=f"line 7: .*{cause}"):
        read_xmap(written_xmap[0])


def test_a_missing_cmap_is_named(written_xmap):
    written_xmap[0].with_name("a_r.cmap").unlink()
    with pytest.raises(InputError, match=r"a_r\.cmap"):
        read_xmap(written_xmap[0])


def test_an_alignment_over_a_circles_origin_is_two_entries(tmp_path):
    circle = create_spaced_reference(np.random.default_rng(0), 80, circular=np.array([True]))
    query = create_molecule(
        np.append(circle.positions[-10:], circle.positions[:12] + circle.lengths[0])
    )
    write_xmap(
        tmp_path / "a.xmap",
        Aligner(circle, LABEL_NOISE).align_queries(query),
        query,
        circle,
        np.ones(1),
    )
    assert [row[9] for row in read_rows(tmp_path / "a.xmap")] == ["10M", "12M"]


def test_an_exported_map_can_be_imported_inspected_and_exported_again(project, tmp_path):
    export(project, project.map(), tmp_path / "first.xmap")
    imported = read_files([tmp_path / "first.xmap"])
    with Project(tmp_path / "other.cwb", create=True) as other_project:
        (map,) = other_project.add(imported.datasets, imported.maps)
        analyzer = other_project.get_analyzer(map)
        assert analyzer.context.result.noise.detected == pytest.approx(0.88, abs=0.04)
        assert analyzer.compute_group_scores(map, 0).tracks[0].value.max() > 20
        assert len(analyzer.build_charts(map, Job())) == 3
        assert "Noise model" in analyzer.build_tables(map, Job())
        assert not analyzer.find_doubts(map, Job())
        export(other_project, map, tmp_path / "second.xmap")
    first, second = (
        {(*row[1:3], row[7], row[8]) for row in read_rows(tmp_path / f"{name}.xmap")}
        for name in ("first", "second")
    )
    assert first == second


def test_the_real_alignments_are_reproduced_from_their_two_cmaps(real_data):
    expected, queries, targets, _ = read_xmap(real_data / "optical" / "ecoli_sv_merged.xmap")
    map = align_molecules(queries, targets)
    context = AlignmentContext(map, [queries, targets])
    assert len(expected) == 13
    assert collect_matches(expected) <= collect_matches(
        context.alignments.select_rows(context.alignment_by_row[context.find_active_rows(map)])
    )
