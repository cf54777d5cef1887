"""The assembler's steps against slow reference implementations."""

from itertools import pairwise

import numpy as np
import pytest

from workbench.core.arrays import compute_offsets
from workbench.methods.optical.aligner.aligner import Aligner
from workbench.methods.optical.aligner.anchors import AlignmentAnchors
from workbench.methods.optical.aligner.scores import score_chunk
from workbench.methods.optical.assembly import flanks
from workbench.methods.optical.assembly.contigs import (
    ConsensusContigs,
    ContigLayout,
    ContigSegment,
    rearrange_contigs,
)
from workbench.methods.optical.assembly.cutting import cut_at_weak_joins
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.noise.model import OpticalNoiseModel
from workbench.methods.optical.variants.alleles import fit_alleles


def make_contigs(*counts, circular=()):
    sites = [1000.0 * np.arange(1, count + 1) ** 1.5 for count in counts]
    flags = np.isin(np.arange(len(counts)), circular)
    return ConsensusContigs.from_draft(
        ReferenceMaps.from_sites(
            sites, [positions[-1] + 500 for positions in sites], circular=flags
        )
    )


def test_coverage_wraps_around_circles():
    contigs, rng = make_contigs(7, 9, 5, circular=[1]), np.random.default_rng(0)
    first, count = rng.integers(21, size=60), rng.integers(6, size=60)
    expected = np.zeros(21)
    for site, steps in zip(first, count, strict=True):
        low, high = contigs.offsets[contigs.map_indices[site] :][:2]
        run = np.arange(site, site + steps)
        expected[low + (run - low) % 9 if low == 7 else run[run < high]] += 1
    np.testing.assert_array_equal(contigs.compute_coverage(first, count), expected)


def test_flanks_match_the_maximum_scoring_segment():
    rng = np.random.default_rng(0)
    offsets = compute_offsets(rng.integers(2, 25, 80))
    gains = rng.normal(0.8, 2, offsets[-1])
    outer, inner = flanks._find_flank_pairs(gains, offsets)
    for row, (low, high) in enumerate(pairwise(offsets)):
        stretches = [(a, b) for a in range(low, high) for b in range(a, high)]
        left, right = max(stretches, key=lambda stretch: gains[slice(*stretch)].sum())
        assert outer[:, row].tolist() == [left, right]
        pairs = range(left, right + 1)
        ahead = [pair for pair in pairs if gains[left:pair].sum() >= flanks.FLANK_SCORE]
        behind = [pair for pair in pairs if gains[pair:right].sum() >= flanks.FLANK_SCORE]
        assert inner[:, row].tolist() == [min(ahead, default=right), max(behind, default=left)]


def test_chunks_get_the_aligners_score():
    aligner = Aligner(make_contigs(30), OpticalNoiseModel())
    entries, intervals = aligner.target.fitted_chunks[5:, 1], np.resize(np.int32([1, 2]), 25)
    kb = entries[:, 0] + 0.3
    kb = kb.astype(float)
    expected = [
        score_chunk.py_func(aligner.scoring, size, count, *entry)
        for size, count, entry in zip(kb, intervals, entries, strict=True)
    ]
    np.testing.assert_allclose(
        flanks._score_chunks(kb, intervals, entries, aligner.scoring), expected, 1e-4
    )


def test_anchors_follow_their_sites_through_a_splice_and_a_flip():
    old = make_contigs(10, 10)
    sites = np.array([2, 8, 13])
    anchors = AlignmentAnchors(
        np.arange(3), old.map_indices[sites], np.ones(3, int), np.zeros(3), old.positions[sites]
    )
    new, anchors = rearrange_contigs(
        old, [ContigLayout([ContigSegment(0, 0, 5), ContigSegment(1, 0, 6, flip=True)])], anchors
    )
    np.testing.assert_allclose(new.sizes[:-1], np.append(old.sizes[:5], old.sizes[15:9:-1]))
    assert (anchors.query.tolist(), anchors.strand.tolist()) == ([0, 2], [1, -1])
    np.testing.assert_allclose(anchors.target_bp, new.positions[[2, 8]])


def test_a_circle_opens_at_its_weak_join_and_shallow_ends_are_trimmed():
    circle = make_contigs(20, circular=[0])
    joins, coverage = np.full(20, 9.0), np.full(20, 9.0)
    joins[11], coverage[[11, 12, 13, 3]] = 1, 3
    circle = circle.replace(joins=joins, coverage=coverage)
    no_anchors = AlignmentAnchors(*np.empty((5, 0), int))
    opened, _ = rearrange_contigs(circle, cut_at_weak_joins(circle, 3.5, 4), no_anchors)
    assert not opened.circular[0]
    np.testing.assert_allclose(opened.sizes[:-1], np.roll(circle.sizes, -14)[:16])


@pytest.mark.parametrize("sizes", [[4000], [0, 2000], [-9000, 5000], [3000, 5000]])
def test_two_alleles_are_never_averaged(sizes):
    rng = np.random.default_rng(1)
    changes = np.append(np.resize(sizes, 50) + rng.normal(0, 400, 50), [25e3, -14e3])
    alleles = [entry for entry in fit_alleles(changes, np.full(52, 400.0)) if len(entry.members)]
    np.testing.assert_allclose(sorted(allele.change for allele in alleles), sizes, atol=250)
    assert sum(len(allele.members) for allele in alleles) in (49, 50)
