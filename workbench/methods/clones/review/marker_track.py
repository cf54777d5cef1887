"""The positions along a contig of the markers that hit its clones."""

import numpy as np

from workbench.core.arrays import gather_ragged
from workbench.maps.analyzer import Track
from workbench.methods.clone_assembly.model.contig import Contig
from workbench.methods.clones.library.merging import IndexedHits


def create_marker_track(hits: IndexedHits, contig: Contig) -> tuple[Track, ...]:
    """Put a marker in the intersection of its clones, and repeat it where they are disjoint."""
    offsets, entries = gather_ragged(hits.offsets, contig.items)
    if not len(entries):
        return ()
    row, marker = np.repeat(np.arange(len(contig)), np.diff(offsets)), hits.marker[entries]
    order = np.lexsort((row, marker))
    start, end, marker = contig.start[row[order]], contig.end[row[order]], marker[order]
    disjoint = start[1:] > end[:-1] + (end - start)[:-1] / 2
    run_starts = np.flatnonzero(np.append(True, (np.diff(marker) != 0) | disjoint))
    position = (np.maximum.reduceat(start, run_starts) + np.minimum.reduceat(end, run_starts)) / 2
    order = np.argsort(position, kind="stable")
    return (Track("Markers", "labels", position[order], hits.names[marker[run_starts][order]]),)
