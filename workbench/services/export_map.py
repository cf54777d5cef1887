"""Write a map in one of the shared formats or one of its method's."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from workbench.compute.jobs import Job
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.maps.model import Map
from workbench.maps.tables import build_groups_table, build_placements_table
from workbench.plugins.interfaces import Writer, create_table_writer
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.output_guard import OutputGuard


def _write_placements(format: str, path: Path, map: Map, _: Sequence[Dataset], __: Job) -> None:
    from workbench.io.table_output import write_table

    write_table(path, build_placements_table(map), format)


SHARED_WRITERS = (
    *(
        Writer(name, f"Placements table ({name})", (f".{name}",), partial(_write_placements, name))
        for name in ("tsv", "csv", "xlsx")
    ),
    create_table_writer("groups", "Table of groups", lambda map, *_: build_groups_table(map)),
)


def list_writers(map: Map) -> tuple[Writer, ...]:
    method_writers = load_method(map.method).writers
    return SHARED_WRITERS + tuple(writer for writer in method_writers if writer.supports_map(map))


def refresh_scores(project: Project, map: Map, job: Job) -> Map:
    """Return `map` with current scores; the analyzer is loaded only if a group was edited."""
    edited = any(group.edited for group in map.groups.values())
    return project.get_analyzer(map).rescore_map(map, job) if edited else map


def export(
    project: Project,
    map: Map,
    path: Path | str,
    format: str | None = None,
    job: Job | None = None,
    *,
    force: bool = False,
) -> None:
    """By default the first format that has the suffix of `path`.

    `force` allows replacing another project, an imported file or another program's sidecar.
    """
    path, job, writers = Path(path), job or Job(), list_writers(map)
    guard = OutputGuard(project, force)
    guard.check_destination(path)
    if format:
        matches = [writer for writer in writers if writer.name == format.lower()]
    else:
        matches = [writer for writer in writers if path.name.lower().endswith(writer.suffixes)]
    if not matches:
        available = ", ".join(f"{writer.name} ({writer.suffixes[0]})" for writer in writers)
        raise WorkbenchError(
            f"No format fits {format or path.name}. This map exports as {available}."
        )
    with job.report_compilation():
        map = refresh_scores(project, map, job)
    job.report_progress(f"Writing {path.name}")
    with (
        guard.stage_file(path, matches[0].sidecar_suffixes) as staged_path,
        job.report_compilation(),
    ):
        matches[0].write(staged_path, map, project.datasets_of(map), job)
