"""The metrics of an assembly after each round, as in figure 7 of Sarkar and others."""

from dataclasses import replace

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.arrays import compute_n50
from workbench.methods.optical.aligner.chunks import extract_chunks
from workbench.methods.optical.assembly.assembler import AssemblerState
from workbench.methods.optical.assembly.reference_alignment import align_to_reference
from workbench.methods.optical.assembly.result import RoundMetrics
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.methods.optical.regions.intervals import measure_union, split_at_origin


def measure_round(state: AssemblerState, reference: ReferenceMaps | None, job: Job) -> RoundMetrics:
    contigs = state.contigs
    total = float(contigs.lengths.sum())
    metrics = RoundMetrics(
        state.round,
        state.aligned_count,
        state.placed_count,
        len(contigs),
        total / 1e6,
        compute_n50(contigs.lengths) / 1e6,
    )
    if reference is None or not len(contigs):
        return metrics
    alignments = align_to_reference(reference, contigs, state.noise, job)
    lengths = reference.lengths[alignments.target]
    rows, start, end = split_at_origin(alignments.target_start, alignments.target_end, lengths)
    origins = reference.origins[alignments.target[rows]]
    covered, parts = measure_union(origins + start, origins + end)
    origins = contigs.origins[alignments.query]
    chunks = extract_chunks(alignments, contigs, reference)
    inserted = 1000 * (chunks.query_kb - chunks.target_kb)[chunks.outlier].clip(0).sum()
    aligned = (
        measure_union(origins + alignments.query_start, origins + alignments.query_end)[0]
        - inserted
    )
    return replace(
        metrics,
        covered_mb=covered / 1e6,
        gaps=float(parts - len(np.unique(alignments.target))),
        unaligned_share=max(1 - float(aligned) / total, 0.0),
    )
