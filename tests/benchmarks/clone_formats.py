"""Times the clone readers and the FPC writer on one simulated HICF library in every format.

python -m tests.benchmarks.clone_formats [GENOME_MB]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from workbench.compute.jobs import Job
from workbench.methods.clones.io import fpc_writer
from workbench.methods.clones.io.formats import READERS
from workbench.methods.clones.simulation.simulator import DYE_RANGE, MIN_PEAK_SIZE
from workbench.plugins.interfaces import BuildRequest
from workbench.plugins.registry import load_method
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.simulate import evaluate, simulate

BACKGROUND = 1.5  # peaks for each true one


def run_timed(title, work):
    start_time = time.process_time()
    result = work()
    print(f"{title:<34}{time.process_time() - start_time:6.2f} s")
    return result


def read_timed(path):
    title = f"read {path.name} ({path.stat().st_size / 1e6:.0f} MB)"
    return run_timed(title, lambda: read_files([path], READERS, job=Job(1))).datasets[0]


def assemble_clones(data, truth):
    recipe = load_method("clones").get_recipe("assemble")
    map = build_map(recipe, BuildRequest({"files": [data]}, recipe.settings()), Job(1))
    metrics = evaluate(map, truth)
    print("   ", {name: metrics[name] for name in ("contigs", "misjoins", "order_error_kb")})
    return map


def build_long_table(data):
    dye, tenths = np.divmod(np.minimum(data.bands.astype(float), 4 * DYE_RANGE - 1), DYE_RANGE)
    return pl.DataFrame(
        {
            "clone": pl.Series(data.names.tolist()).gather(
                np.arange(len(data)).repeat(data.band_counts)
            ),
            "dye": pl.Series(list("BGYR")).gather(dye.astype(int)),
            "size": (tenths / 10 + MIN_PEAK_SIZE).round(1),
        }
    )


def build_peak_table(bands, rng):
    """True peaks are about 15 times as high as the background; lanes differ in gain."""
    noise = bands.sample(fraction=BACKGROUND, with_replacement=True, seed=1)
    noise = noise.with_columns(size=rng.uniform(MIN_PEAK_SIZE, 500, len(noise)).round(2))
    peaks = pl.concat([bands, noise])
    lane = peaks["clone"].rank("dense").to_numpy()
    level = np.log(np.repeat([2000, 130], [len(bands), len(noise)]))
    height = rng.lognormal(level + rng.normal(0, 0.4, lane.max() + 1)[lane], 0.45).astype(int)
    number = pl.int_range(1, pl.len() + 1).over("clone", "dye")
    return (
        peaks.with_columns(height=height)
        .sort("clone", "dye", "size")
        .select(
            pl.format("{},{}", "dye", number).alias("Dye/Sample Peak"),
            (pl.col("clone") + ".fsa").alias("Sample File Name"),
            Size="size",
            Height="height",
        )
    )


def encode_peaks(data):
    trace = 4 * np.arange(len(data)).repeat(data.band_counts) + data.channels
    return trace * 10**5 + np.rint(100 * data.bands).astype(int)


def main(directory, genome_mb):
    (path,) = simulate("hicf", directory, {"genome_mb": genome_mb}, seed=5)
    read_files([path], READERS)
    data = read_timed(path)
    map = assemble_clones(data, directory)
    run_timed(
        "write out.fpc", lambda: fpc_writer.WRITER.write(directory / "out.fpc", map, [data], Job())
    )
    read_timed(directory / "out.fpc")
    bands = build_long_table(data)
    bands.write_csv(directory / "long.csv")
    clean = read_timed(directory / "long.csv")
    build_peak_table(bands, np.random.default_rng(5)).write_csv(
        directory / "peaks.txt", separator="\t"
    )
    peaks = read_timed(directory / "peaks.txt")
    true, kept = encode_peaks(clean), encode_peaks(peaks)
    print(f"    {np.isin(true, kept).mean():.1%} of the true peaks were kept", end=", ")
    print(f"and {1 - np.isin(kept, true).mean():.1%} of those kept are background")
    assemble_clones(peaks, directory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 200.0)
