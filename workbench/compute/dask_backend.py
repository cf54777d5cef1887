"""Run blocks of work on a Dask cluster. Imported only when the user names a scheduler."""

import hashlib
import logging
import queue
import secrets
from collections import ChainMap, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import dask
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from workbench.compute.jobs import split_range
from workbench.compute.task_serialization import (
    VERSION_MISMATCH_MESSAGE,
    SerializedTask,
    get_version_signature,
    serialize_task,
)
from workbench.core.errors import WorkbenchError

CONNECT_TIMEOUT_SECONDS = 10  # an unreachable scheduler is reported after this time
POLL_SECONDS = 0.25  # interval between cancellation checks
TASKS_PER_THREAD = 4  # bounds the delay that a slow or lost worker causes
MIN_TASK_COUNT = 16  # leaves tasks for workers that join late
CACHED_STAGE_COUNT = 4  # an array that recurs within this many stages is not sent again
WAITING_STAGE = "Waiting for the cluster's workers"
CONNECTION_ERRORS = OSError, CancelledError, ClosedClientError


class _Client(Client):
    def start(self, **options: Any) -> None:
        """Close a client that failed to connect; it would otherwise hang at interpreter exit."""
        try:
            super().start(**options)
        except BaseException:
            self.close()
            raise


class DaskCluster:
    def __init__(self, address: str) -> None:
        self.address = address
        self._submitted_arrays: deque[dict[bytes, Future]] = deque(maxlen=CACHED_STAGE_COUNT)
        # Inputs are submitted as tasks, not scattered, so the scheduler can recompute lost ones.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = _Client(
                address,
                timeout=CONNECT_TIMEOUT_SECONDS,
                set_as_default=False,
                direct_to_workers=False,
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise WorkbenchError(
                f"No Dask scheduler answers at {address}. An address has the form tcp://HOST:8786, "
                f"or tls://HOST:8786 with a key. Dask says: {error}"
            ) from error

    def check_versions(self) -> None:
        """Check the running workers; later ones are checked when they load their first task."""
        with self._translate_errors():
            # A local function is pickled by value, so a worker that lacks this package can load it.
            def get_remote_version() -> str:
                from workbench.compute.task_serialization import get_version_signature

                return get_version_signature()

            remote_versions = {
                self._client.run_on_scheduler(get_remote_version),
                *self._client.run(get_remote_version).values(),
            }
        if remote_versions != {get_version_signature()}:
            raise WorkbenchError(VERSION_MISMATCH_MESSAGE)

    def close(self) -> None:
        self._client.close()

    def count_threads(self) -> int:
        with self._translate_errors():
            return sum(self._client.nthreads().values())

    def compute_task_count(self) -> int:
        return max(TASKS_PER_THREAD * self.count_threads(), MIN_TASK_COUNT)

    def map_blocks(
        self,
        stage: str,
        work: Callable[[int], Any],
        count: int,
        report: Callable[[str, int, int], None],
    ) -> list[Any]:
        """Return `work(index)` for each index in range(count). `report` may raise to cancel."""
        content, arrays = serialize_task(work)
        size = -(-count // self.compute_task_count())
        with self._translate_errors():
            serialized = self._submit_task(
                "parcel", SerializedTask, get_version_signature(), content
            )
            array_futures = self._submit_arrays(arrays)
            tasks = [
                self._submit_task(
                    "blocks", SerializedTask.run_blocks, serialized, array_futures, range(*span)
                )
                for span in split_range(count, size)
            ]
            try:
                results = self._await_results(tasks, report, stage)
            except BaseException:
                with suppress(*CONNECTION_ERRORS):
                    self._client.cancel(tasks)
                raise
        return [result for task in tasks for result in results[task.key]]

    def _submit_task(self, kind: str, function: Callable[..., Any], *arguments: Any) -> Future:
        """Submit a task; `kind` is its label on Dask's dashboard."""
        return self._client.submit(function, *arguments, key=f"{kind}-{secrets.token_hex(16)}")

    def _submit_arrays(self, arrays: Sequence[memoryview]) -> list[Future]:
        """Submit `arrays` as bytearrays, because kernels require aligned, writable memory."""
        digests = [hashlib.sha256(array).digest() for array in arrays]
        futures: dict[bytes, Future] = {}
        cached = ChainMap(futures, *self._submitted_arrays)
        for digest, array in zip(digests, arrays, strict=True):
            futures[digest] = cached.get(digest) or self._submit_task(
                "array", bytearray, array.tobytes()
            )
        self._submitted_arrays.append(futures)
        return [futures[digest] for digest in digests]

    def _await_results(
        self, tasks: list[Future], report: Callable[[str, int, int], None], stage: str
    ) -> dict[Any, list[Any]]:
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        for task in tasks:
            task.add_done_callback(finished.put)
        results: dict[Any, list[Any]] = {}
        while len(results) < len(tasks):
            try:
                task = finished.get(timeout=POLL_SECONDS)
            except queue.Empty:
                report(stage if self.count_threads() else WAITING_STAGE, len(results), len(tasks))
            else:
                results[task.key] = task.result()
                report(stage, len(results), len(tasks))
        return results

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            cause = "Workers keep dying on this job. They may lack memory, or this program."
            raise WorkbenchError(cause) from error
        except ImportError as error:
            raise WorkbenchError(VERSION_MISMATCH_MESSAGE) from error
        except CONNECTION_ERRORS as error:
            raise WorkbenchError(f"The cluster at {self.address} is no longer there.") from error
