"""Alternative partners for the two sides of a weak join, which end matching cannot find."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.maps.doubts import BRANCH, Doubt
from workbench.methods.clone_assembly.joining import ends
from workbench.methods.clone_assembly.review.doubts import (
    compute_error_probability,
    iter_split_doubts,
)
from workbench.methods.clone_assembly.review.edit_gains import EditGains
from workbench.methods.clone_assembly.review.scored_assembly import ScoredAssembly

MIN_PROBABILITY = 0.5  # both that the join is false and that its alternative is true
MAX_CUTS = 500  # weak joins that are tried; bounds the time to list doubts


def iter_rejoin_doubts(scored: ScoredAssembly, gains: EditGains, job: Job) -> Iterator[Doubt]:
    cuts = [
        (contig_index, cut)
        for contig_index, scores in enumerate(scored.group_scores)
        for cut in scores.find_weakest_cuts(1 - scores.confidence, MIN_PROBABILITY)
        if compute_error_probability(scored, gains, contig_index, cut) >= MIN_PROBABILITY
    ][:MAX_CUTS]
    if not cuts:
        return
    model, map = scored.fitted.model, scored.map
    contig_ends = ends.extract_ends(model, scored.contigs)
    real_end_count = len(contig_ends)
    for contig_index, cut in cuts:
        contig = scored.contigs[contig_index]
        contig_ends += [
            ends.extract_right_end(model, side)
            for side in (contig[:cut], contig[cut:].flip_orientation())
        ]
    end_overlaps = scored.matcher.match_ends(contig_ends, job)
    probabilities = scored.calibration.compute_join_probability(end_overlaps.log_ratio)
    for pair_index in np.flatnonzero(
        (probabilities > MIN_PROBABILITY)
        & (np.maximum(end_overlaps.first, end_overlaps.second) >= real_end_count)
    ):
        partner_end, cut_end = sorted(
            [int(end_overlaps.first[pair_index]), int(end_overlaps.second[pair_index])]
        )
        contig_index, cut = cuts[(cut_end - real_end_count) // 2]
        rows = map.best_rows[[contig_ends[cut_end].items[-1], contig_ends[partner_end].items[-1]]]
        cut_name, partner_name = map.names(rows)
        why = (
            f"{scored.get_name(contig_index)} is weakly joined at {cut_name}, "
            f"and the clones there continue better at {partner_name} "
            f"in {map.groups[int(map.placements.group[rows[1]])].name}."
        )
        error_probability = compute_error_probability(scored, gains, contig_index, cut)
        probability = float(probabilities[pair_index]) * error_probability
        for split in iter_split_doubts(scored, gains, contig_index, cut, BRANCH, why, probability):
            yield replace(split, rows=rows, names=(cut_name, partner_name))
