"""The table and the charts of an assembly's rounds."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from workbench.core.charts import Chart, Columns, Series
from workbench.methods.optical.assembly.result import RoundMetrics


def build_rounds_table(rounds: Sequence[RoundMetrics]) -> Columns:
    rows = [asdict(metrics) for metrics in rounds]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {name: values for name, values in columns.items() if np.isfinite(values).any()}


def build_round_charts(rounds: Sequence[RoundMetrics]) -> list[Chart]:
    table = dict(build_rounds_table(rounds))
    table["retained_share"] = 100 * table["retained"] / table["aligned"].clip(1)
    if "unaligned_share" in table:
        table["unaligned_share"] = 100 * table["unaligned_share"]
    return [
        Chart(
            f"Rounds: {title}",
            "Round",
            unit,
            tuple(Series(label, table["round"], table[name]) for name, label in lines.items()),
            caption,
        )
        for title, unit, lines, caption in _CHARTS
        if lines.keys() <= table.keys()
    ]


_CHARTS = (
    (
        "molecules",
        "Molecules",
        {"aligned": "aligned", "retained": "kept in a contig"},
        "Both level off as the assembly converges.",
    ),
    (
        "share kept",
        "Aligned molecules that were kept (%)",
        {"retained_share": "kept in a contig"},
        "A low share means that many of the alignments were spurious.",
    ),
    ("contigs", "Contigs", {"contigs": "contigs"}, "Seeds add contigs, and merges take them away."),
    (
        "length",
        "Mb",
        {"total_mb": "all contigs", "n50_mb": "N50"},
        "The total overshoots while neighbours overlap, and settles at the size of the genome.",
    ),
    (
        "reference covered",
        "Mb",
        {"covered_mb": "covered by contigs"},
        "What stays uncovered is too thinly sampled, or absent from the sample.",
    ),
    (
        "gaps",
        "Gaps",
        {"gaps": "between contigs on the reference"},
        "Gaps close as the contigs extend into them.",
    ),
    (
        "consensus not aligned",
        "Share of the consensus (%)",
        {"unaligned_share": "not aligned to the reference"},
        "This is sequence that the reference lacks, or else misassembly.",
    ),
)
