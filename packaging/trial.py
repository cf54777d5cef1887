"""Smoke-test an installed copy: python packaging/trial.py PATH/TO/workbench

Runs every command, and the window, in a new directory. It needs no package, and on Linux a display.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

OPTICAL = "genome_mb=3 chromosomes=1 molecules=250"
STEPS = f"""
--version
simulate agarose clones genome_mb=4 chromosomes=2
clones assemble clones/clones.bands -o 'Übung 1.cwb' --name 'λ clones'
evaluate 'Übung 1.cwb' clones
export 'Übung 1.cwb' clones.xlsx
export 'Übung 1.cwb' clones.fpc
figure 'Übung 1.cwb' contig.pdf
table 'Übung 1.cwb' review.csv --view review
report 'Übung 1.cwb' report.html
import clones.fpc -o imported.cwb
plan --figure plan.svg
simulate oligo probes genome_mb=0.6 probes=200
probes assemble probes/probes.csv -o all.cwb
simulate dh cross markers=400 individuals=80 chromosomes=3
markers group cross/genotypes.txt -o all.cwb
markers map cross/genotypes.txt -o all.cwb
simulate label optical {OPTICAL}
optical align optical/molecules.bnx --reference optical/reference.cmap -o all.cwb
export all.cwb aligned.xmap
optical assemble optical/molecules.bnx -o all.cwb
export all.cwb consensus.cmap
simulate genome genome genome_mb=4 contigs=30 chimeras=1 markers=300
import genome/contigs.fasta genome/optical.cmap genome/genetic1.csv -o genome.cwb
anchor genome.cwb
export genome.cwb chromosomes.agp
"""
# Minimum map counts.
PROJECTS = {"Übung 1.cwb": 1, "imported.cwb": 1, "all.cwb": 5, "genome.cwb": 1}
OPENING_SECONDS, SHOWING_SECONDS = 300, 15


def run_command(program: str, arguments: list[str], directory: Path) -> str:
    result = subprocess.run([program, *arguments], cwd=directory, capture_output=True)
    if result.returncode or result.stderr:
        sys.exit(f"{shlex.join(arguments)} failed ({result.returncode}):\n{result.stderr.decode()}")
    return result.stdout.decode(errors="replace")


def check_window(program: str, arguments: list[str], directory: Path, project: Path) -> None:
    """Check that the window opens `project`, shows it, and closes without an error."""
    with subprocess.Popen([program, *arguments], cwd=directory, stderr=subprocess.PIPE) as window:
        deadline = time.monotonic() + OPENING_SECONDS
        while not (opened := project.exists() and Path(f"{project}.lock").exists()):
            if window.poll() is not None or time.monotonic() > deadline:
                break
            time.sleep(0.2)
        time.sleep(SHOWING_SECONDS)
        window.send_signal(signal.SIGINT)
        error_output = window.communicate()[1].decode()
    if not opened or window.returncode or "Traceback" in error_output:
        sys.exit(f"{shlex.join(arguments)} failed ({window.returncode}):\n{error_output}")


def main(program: str, directory: Path) -> None:
    steps = [shlex.split(line) for line in STEPS.strip().splitlines()]
    for arguments in steps:
        print(run_command(program, arguments, directory).splitlines()[-1], flush=True)
    for name, min_map_count in PROJECTS.items():
        maps = json.loads(run_command(program, ["info", name, "--json"], directory))["maps"]
        if sum(2 * entry["placed"] > entry["items"] for entry in maps) < min_map_count:
            sys.exit(f"{name} lacks a map, or one is mostly unplaced.")
    print(f"{len(steps) + len(PROJECTS)} commands work.")
    if sys.platform == "linux":
        os.environ["XDG_DATA_HOME"] = str(directory)  # so that the user's own demo is left alone
        check_window(program, ["demo"], directory, directory / "contig-workbench" / "Demo.cwb")
        check_window(program, ["open", "all.cwb"], directory, directory / "all.cwb")
        print("The window works.")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(str(Path(sys.argv[1]).absolute()), Path(scratch))
