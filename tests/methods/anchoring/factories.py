"""Small projects for the tests: simulated ones, and ones with explicitly listed markers."""

import numpy as np

from workbench.compute.jobs import Job
from workbench.maps.doubts import Decision, decide
from workbench.methods.anchoring.settings import AnchorSettings
from workbench.project.project import Project
from workbench.services.anchor import create_anchor_invocation
from workbench.services.build_map import build_map
from workbench.services.import_files import read_files
from workbench.services.run_recipe import create_request
from workbench.services.simulate import simulate

SMALL_GENOME = {
    "genome_mb": 12.0,
    "chromosomes": 2,
    "contigs": 110,
    "chimeras": 4,
    "shortest_part_kb": 50.0,
    "markers": 500,
    "optical_map_mb": 2.0,
    "misjoined_maps": 1,
}


def create_project(directory, *paths):
    project, imported = Project(directory / "project.cwb", create=True), read_files(paths)
    project.add(imported.datasets, imported.maps)
    return project


def create_simulated_project(directory, seed=1, **changes):
    return create_project(directory, *simulate("genome", directory, SMALL_GENOME | changes, seed))


def generate_bases(length, seed=0):
    return np.frombuffer(b"ACGT", np.uint8)[np.random.default_rng(seed).integers(4, size=length)]


def write_fasta(path, sequences):
    path.write_bytes(
        b"".join(b">%s\n%s\n" % (n.encode(), s.tobytes()) for n, s in sequences.items())
    )
    return path


def create_marker_project(directory, length=100_000, **maps):
    """Create a project. Each map is {contig: [(group, cM), ...]}, with evenly spaced markers."""
    names = dict.fromkeys(name for contigs in maps.values() for name in contigs)
    paths = [
        write_fasta(directory / "c.fa", {n: generate_bases(length, k) for k, n in enumerate(names)})
    ]
    for shift, (name, contigs) in enumerate(maps.items()):
        lines = [
            f"{contig},{(2 * n + 1) * length // (2 * len(markers)) + shift},{group},{cm}"
            for contig, markers in contigs.items()
            for n, (group, cm) in enumerate(markers)
        ]
        paths.append(directory / f"{name}.csv")
        paths[-1].write_text("\n".join(lines))
    return create_project(directory, *paths)


def create_length_project(directory, lengths, **maps):
    """Create a project from contig lengths. Each map is a list of (contig, bp, group, cM)."""
    paths = [directory / "contigs.sizes"]
    paths[0].write_text("".join(f"{name}\t{length}\n" for name, length in lengths.items()))
    for name, rows in maps.items():
        paths.append(directory / f"{name}.csv")
        paths[-1].write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return create_project(directory, *paths)


def place_markers(group, names, first=0.0, step=3.0):
    """Return four markers for each of `names`, consecutive and forward in `group`."""
    return {
        name: [(group, first + step * (n + k / 4)) for k in range(4)]
        for n, name in enumerate(names)
    }


def anchor_project(project, contigs=None, weights=None, settings=None, job=None, afresh=False):
    """Return a new anchored map without adding it to `project`."""
    invocation = create_anchor_invocation(
        settings or AnchorSettings(), contigs, weights, afresh=afresh
    )
    job = job or Job()
    return build_map(invocation.recipe, create_request(project, invocation, job)[0], job)


def add_anchored_map(project, weights=None, contigs=None, **settings):
    map = anchor_project(project, contigs, weights, AnchorSettings(**settings), Job(1))
    return project.add(maps=[map])[0]


def format_layout(map):
    """Return the layout in the form {"chr1": "a+ b- c?"}."""
    signs = {1: "+", -1: "-", 0: "?"}
    return {
        map.groups[key].name: " ".join(
            name + signs[strand]
            for name, strand in zip(map.names(rows), map.placements.strand[rows], strict=True)
        )
        for key, rows in map.get_rows_by_group().items()
    }


def find_doubts(project, map, kind):
    return [
        doubt for doubt in project.get_analyzer(map).find_doubts(map, Job(1)) if doubt.kind == kind
    ]


def accept_doubts(project, map, kind="conflict"):
    while pending := [
        doubt for doubt in find_doubts(project, map, kind) if doubt.key not in map.reviews
    ]:
        map = project.edit(map, decide(map, pending[0], Decision.ACCEPTED))
    return map
