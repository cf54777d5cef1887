"""In-silico digestion of sequences into reference maps."""

from collections.abc import Iterable

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.datasets import to_text_array
from workbench.core.errors import WorkbenchError
from workbench.methods.optical.datasets import ReferenceMaps
from workbench.sequences.enzymes import parse_enzymes
from workbench.sequences.fasta import FastaRecord
from workbench.sequences.sites import find_gaps, find_sites

MIN_N_RUN_BP = 10  # a shorter run of N is an ambiguous base call, not an assembly gap


def digest_sequences(
    records: Iterable[FastaRecord], enzyme: str, job: Job | None = None
) -> ReferenceMaps:
    """Return a map for each non-empty record, under the record's name.

    A site's position is the 1-based coordinate of the motif's first base, on either strand.
    """
    motifs = [entry.site for entry in parse_enzymes(enzyme)]
    if not motifs:
        raise WorkbenchError("A digest needs an enzyme.")
    names, sites, lengths, gaps = [], [], [], [np.empty((0, 3), np.int64)]
    for index, (name, bases, _) in enumerate(entry for entry in records if len(entry.bases)):
        (job or Job()).report_progress(f"Digesting {name}")
        starts = [find_sites(bases, motif).start for motif in motifs]
        names.append(name)
        sites.append(np.unique(np.concatenate(starts)) + 1)
        lengths.append(len(bases))
        gaps.append(np.insert(find_gaps(bases, MIN_N_RUN_BP), 0, index, axis=1))
    return ReferenceMaps.from_sites(
        sites,
        lengths,
        names=to_text_array(names),
        enzyme=",".join(motifs),
        gaps=np.concatenate(gaps),
    )
