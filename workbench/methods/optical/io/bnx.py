"""BNX 0.1 to 1.3: Bionano's molecules."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from workbench.compute.jobs import Job, split_range
from workbench.core.array_types import FloatArray, IntArray, TextArray
from workbench.core.arrays import compute_offsets
from workbench.core.datasets import to_text_array
from workbench.core.errors import InputError
from workbench.io.atomic_writes import replace_atomically
from workbench.io.column_checks import require_all, require_unique_names
from workbench.io.paths import describe_sources
from workbench.io.text import read_head
from workbench.methods.optical.datasets import (
    MAX_SITE_COUNT,
    Molecules,
    SiteMaps,
    get_numeric_ids,
    to_molecules,
)
from workbench.methods.optical.io import lines
from workbench.methods.optical.io.bionano import parse_header_enzyme

MOLECULES_PER_BLOCK = 20_000  # bounds the memory of formatted text
LINE_TAG_PATTERN = r"^(0|1|2|QX\d\d)$"


def read_bnx(path: Path, channel: int = 1, job: Job | None = None) -> Molecules:
    job, parts, site_count = job or Job(), [], 0
    for block in _iter_molecule_blocks(path):
        job.report_progress(f"Reading {path.name}")
        parts.append(_parse_block(block, channel, path))
        site_count += len(parts[-1]["positions"])
        if site_count > MAX_SITE_COUNT:
            raise InputError(path, f"it holds more than the limit of {MAX_SITE_COUNT:,} labels")
    if not parts:
        raise InputError(path, "it holds no molecules")
    common = [name for name in parts[0] if all(name in part for part in parts)]
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in common}
    require_unique_names(path, columns["names"].tolist(), columns.pop("line"), "molecule")
    return Molecules(
        **describe_sources(path),
        enzyme=parse_header_enzyme(read_head(path), channel),
        offsets=compute_offsets(columns.pop("counts")),
        **columns,  # type: ignore[arg-type]
    )


def _iter_molecule_blocks(path: Path) -> Iterator[pl.DataFrame]:
    """Yield blocks of complete molecule records, skipping any title above the first."""
    remainder = None
    for frame in lines.iter_numbered_lines(path):
        frame = lines.split_cells(frame.filter(~lines.is_comment())).drop("text")
        frame = frame.with_columns(tag=pl.col("cells").list.first().str.to_uppercase())
        if remainder is None:
            tagged = frame["tag"].str.contains(LINE_TAG_PATTERN).arg_true()
            if not len(tagged):
                continue
            frame = frame[tagged[0] :]
        else:
            frame = pl.concat([remainder, frame])
        last = (frame["tag"] == "0").arg_true().max()
        cut = last if isinstance(last, int) else 0
        remainder = frame[cut:]
        if cut:
            yield frame[:cut]
    if remainder is not None:
        yield remainder


def _parse_block(block: pl.DataFrame, channel: int, path: Path) -> dict[str, TextArray]:
    line_numbers = block["line"].to_numpy()
    has_tag = block["tag"].str.contains(LINE_TAG_PATTERN).to_numpy()
    require_all(path, has_tag, line_numbers, "the line begins with none of 0, 1, 2 and QX")
    block = block.with_columns(molecule=(pl.col("tag") == "0").cum_sum().cast(pl.Int64) - 1)
    has_molecule = block["molecule"].to_numpy() >= 0
    require_all(path, has_molecule, line_numbers, "labels come before the first molecule")
    headers, labels = (block.filter(tag=tag) for tag in ("0", str(channel)))
    header_lines = headers["line"].to_numpy()
    lengths = lines.parse_column(headers, 2, "the molecule's length", path)
    require_all(path, lengths > 0, header_lines, "the molecule's length is not above 0")
    has_one_line = np.bincount(labels["molecule"].to_numpy(), minlength=len(headers)) == 1
    require_all(
        path,
        has_one_line,
        header_lines,
        f"the molecule needs one line of labels of colour {channel}",
    )
    positions, counts = _parse_labels(
        lines.parse_ragged(labels, 1, "the label position", path), lengths, path
    )
    columns = {
        "names": to_text_array(headers["cells"].list.get(1).to_list()),
        "line": header_lines,
        "lengths": lengths,
        "positions": positions,
        "counts": counts,
    }
    if (headers["cells"].list.len() > 4).all():
        columns["intensity"] = lines.parse_column(headers, 3, "the intensity", path).astype(
            np.float32
        )
        columns["snr"] = lines.parse_column(headers, 4, "the signal-to-noise", path).astype(
            np.float32
        )
    for name, measure in (("label_snr", 1), ("label_intensity", 2)):
        rows = block.filter(pl.col("tag").is_in([f"QX{channel}{measure}", f"QX0{measure}"]))
        quality = lines.parse_ragged(rows, 1, "the quality score", path)
        counts_match = quality.counts == counts[rows["molecule"].to_numpy()]
        require_all(
            path,
            counts_match,
            quality.line_numbers,
            "there is not one quality score for each label",
        )
        if len(quality.values) == len(positions):
            columns[name] = quality.values.astype(np.float32)
    return columns


def _parse_labels(
    labels: lines.RaggedNumbers, lengths: FloatArray, path: Path
) -> tuple[FloatArray, IntArray]:
    """Return label positions and counts, dropping the molecule length that ends each line."""
    cause = "the labels do not end with the molecule's length; the file may be cut off"
    require_all(path, labels.counts > 0, labels.line_numbers, cause)
    offsets = compute_offsets(labels.counts)
    ends = labels.values[offsets[1:] - 1]
    require_all(path, np.isclose(ends, lengths, rtol=1e-3, atol=2), labels.line_numbers, cause)
    steps = np.diff(labels.values, prepend=0)
    steps[offsets[:-1]] = labels.values[offsets[:-1]]
    if (steps < 0).any():
        line = labels.get_line_number(int(np.argmax(steps < 0)))
        raise InputError(path, "the label positions do not ascend from 0", line)
    positions = np.delete(labels.values, offsets[1:] - 1)
    return np.minimum(positions, np.repeat(lengths, labels.counts - 1)), labels.counts - 1


def write_bnx(path: Path, maps: SiteMaps) -> None:
    """Write BNX 1.2. Unknown quality values are written as 0."""
    molecules = to_molecules(maps).replace(names=get_numeric_ids(maps))
    with replace_atomically(path) as temporary, temporary.open("wb") as file:
        file.write(_HEADER.format(enzyme=maps.enzyme or "unknown", count=len(maps)).encode())
        for first, last in split_range(len(maps), MOLECULES_PER_BLOCK):
            text = _format_records(molecules.select_maps(np.arange(first, last)))
            text.write_csv(file, include_header=False, quote_style="never")


_HEADER = (
    "# BNX File Version:\t1.2\n# Label Channels:\t1\n# Nickase Recognition Site 1:\t{enzyme}\n"
    "# Number of Molecules:\t{count}\n"
    "#0h LabelChannel\tMoleculeID\tLength\tAvgIntensity\tSNR\tNumberofLabels"
    "\tOriginalMoleculeId\tScanNumber\tScanDirection\tChipId\tFlowcell\n"
    "#0f int\tint\tfloat\tfloat\tfloat\tint\tint\tint\tint\tstring\tint\n"
    "#1h LabelChannel\tLabelPositions[N]\n#1f int\tfloat\n"
    "#Qh QualityScoreID\tQualityScores[N]\n#Qf string\tfloat[N]\n"
)


def _format_records(molecules: Molecules) -> pl.DataFrame:
    def fill_missing(values: FloatArray, count: int) -> FloatArray:
        return values if len(values) else np.zeros(count, np.float32)

    count, label_count = len(molecules), len(molecules.positions)
    per_label = pl.DataFrame(
        {
            "molecule": molecules.map_indices,
            "places": molecules.positions.round(2),
            "label_snr": fill_missing(molecules.label_snr, label_count),
            "label_intensity": fill_missing(molecules.label_intensity, label_count),
        }
    )
    joined = per_label.group_by("molecule").agg(
        (pl.lit("\t") + pl.all().cast(pl.String)).str.join("").name.keep()
    )
    frame = pl.DataFrame(
        {
            "molecule": np.arange(count, dtype=np.int32),
            "id": molecules.names.tolist(),
            "length": molecules.lengths.round(2),
            "intensity": fill_missing(molecules.intensity, count),
            "snr": fill_missing(molecules.snr, count),
            "labels": molecules.site_counts,
        }
    ).join(joined, "molecule", "left", maintain_order="left")
    return frame.fill_null("").select(
        pl.format(
            "0\t{}\t{}\t{}\t{}\t{}\t{}\t1\t-1\tunknown\t1\n1{}\t{}\nQX11{}\nQX12{}",
            *("id", "length", "intensity", "snr", "labels", "id"),
            *("places", "length", "label_snr", "label_intensity"),
        )
    )
