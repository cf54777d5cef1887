"""The overwrite protection through which every export, figure, table, report and simulation passes.

Files are written to a staging directory, and are moved only if all of them may be.
"""

import errno
import filecmp
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import h5py

from workbench.compute.installation import get_cache_directory
from workbench.core.errors import ProtectedFileError, WorkbenchError
from workbench.io.input_tracking import compute_sample_digest
from workbench.io.staging import create_staging_directory, move_staged_file
from workbench.project.journal import JOURNAL_SUFFIX
from workbench.project.project import Project


@dataclass(frozen=True)
class OutputGuard:
    """Protects all projects, the files imported into `project`, and other programs' sidecars.

    With `force`, only `project` itself is protected.
    """

    project: Project | None = None
    force: bool = False

    @contextmanager
    def stage_file(self, path: Path, sidecar_suffixes: Sequence[str] = ()) -> Iterator[Path]:
        """Yield the path at which to write `path`; files written beside it are its sidecars.

        `sidecar_suffixes` are those of files that a reader would take as part of the output.
        """
        self.check_destination(path)
        with create_staging_directory(path) as staging_directory:
            yield (staged_path := staging_directory / path.name)
            for sidecar in map(path.with_suffix, sidecar_suffixes):
                if sidecar.exists() and not (staging_directory / sidecar.name).exists():
                    raise WorkbenchError(
                        f"{sidecar} would be read as part of {path.name}; choose another name."
                    )
            self._commit_files(staging_directory, path.parent, staged_path)

    @contextmanager
    def stage_directory(self, directory: Path) -> Iterator[Path]:
        """Yield the directory in which to write files for `directory`. Each is like a sidecar."""
        with create_staging_directory(directory / "output") as staging_directory:
            yield staging_directory
            self._commit_files(staging_directory, directory, None)

    def check_destination(self, path: Path) -> None:
        """Raise unless `path`, which the user has named, may be written."""
        _require_no_conflicts([self._describe_conflict(path, None)])

    def _commit_files(
        self, staging_directory: Path, output_directory: Path, main_path: Path | None
    ) -> None:
        staged_paths = [path for path in sorted(staging_directory.rglob("*")) if path.is_file()]
        staged_paths.sort(key=lambda path: path == main_path)  # last, as it refers to the others
        moves = {
            staged_path: output_directory / staged_path.relative_to(staging_directory)
            for staged_path in staged_paths
        }
        _require_no_conflicts(
            [
                self._describe_conflict(destination, None if source == main_path else source)
                for source, destination in moves.items()
            ]
        )
        for source, destination in moves.items():
            if source != main_path or self._has_imported_name(destination):
                _register_output(source)
            move_staged_file(source, destination)

    def _describe_conflict(self, path: Path, staged_sidecar: Path | None) -> str:
        """Return why replacing `path` needs `force`, or ""."""
        if not path.exists():
            return ""
        self._require_replaceable_file(path)
        if self.force:
            return ""
        if h5py.is_hdf5(path):
            return f"{path} is a project or another HDF5 file."
        if path.suffix == JOURNAL_SUFFIX:
            return f"{path} is the journal of a project."
        if self.project and self._is_imported(path):
            return f"{path} was imported into {self.project.path.name}."
        if self.project and self._has_imported_name(path) and not _is_registered_output(path):
            return f"{path} has the name of a file that was imported into {self.project.path.name}."
        if staged_sidecar and not (
            filecmp.cmp(staged_sidecar, path, shallow=False) or _is_registered_output(path)
        ):
            return f"{path} would be replaced, and is not an unmodified output of this program."
        return ""

    def _require_replaceable_file(self, path: Path) -> None:
        if self.project and self.project.path.exists() and path.samefile(self.project.path):
            raise WorkbenchError(f"{path} is the project itself; export to another file.")
        if not path.is_file():
            raise WorkbenchError(f"{path} is not a regular file; choose another name.")
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    def _is_imported(self, path: Path) -> bool:
        digest = compute_sample_digest(path)
        datasets = self.project.datasets if self.project else ()
        return any(digest in dataset.source_digests for dataset in datasets)

    def _has_imported_name(self, path: Path) -> bool:
        """The name identifies a file that was edited since, or imported in format 1."""
        names = {path.name.casefold(), path.resolve().name.casefold()}
        return any(
            name.casefold() in names
            for dataset in (self.project.datasets if self.project else ())
            for name in (*dataset.sources, *dataset.source_digests.values())
        )


def _require_no_conflicts(descriptions: Sequence[str]) -> None:
    if any(descriptions):
        raise ProtectedFileError(" ".join(filter(None, descriptions)))


def _get_marker_path(path: Path) -> Path:
    """Return the empty file whose existence records an output of this name and content."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(path.name))
    return get_cache_directory() / "outputs" / digest.hexdigest()[:32]


def _register_output(path: Path) -> None:
    with suppress(OSError):  # without the marker, a later overwrite needs `force`
        marker_path = _get_marker_path(path)
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()


def _is_registered_output(path: Path) -> bool:
    return _get_marker_path(path).exists()
