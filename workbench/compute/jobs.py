"""Long computations: blocks of work on threads or a cluster, with progress and cancellation."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from workbench.compute import compilation_events
from workbench.compute.interrupts import propagate_interrupts
from workbench.core.errors import Cancelled, WorkbenchError

if TYPE_CHECKING:
    from workbench.compute.dask_backend import DaskCluster

Block = TypeVar("Block")
Result = TypeVar("Result")

COMPILING_STAGE = "Preparing the calculations for this computer (first use only)"
MISSING_DASK_MESSAGE = (
    'A cluster needs the optional part "cluster"; docs/clusters.md shows how to install it.'
)


class Progress(NamedTuple):
    stage: str
    done: int = 0
    total: int = 0  # 0 where the stage has no known length


def count_available_cores() -> int:
    """Return the number of cores that this process may use; a batch system may restrict it."""
    get_affinity = getattr(os, "sched_getaffinity", None)
    return len(get_affinity(0)) if get_affinity else os.cpu_count() or 1


_current_job: ContextVar["Job | None"] = ContextVar("running", default=None)


def raise_if_cancelled() -> None:
    """Raise `Cancelled` if the current job is cancelled, for code with no `Job` argument."""
    if job := _current_job.get():
        job.raise_if_cancelled()


def split_range(count: int, size: int) -> list[tuple[int, int]]:
    """Split range(count) into (start, stop) blocks. `size` must not depend on the thread count."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]


@dataclass
class Job:
    """The execution context of a computation.

    `threads` is the number of worker threads. `listener` receives each `Progress`, on any thread.
    """

    threads: int = field(default_factory=count_available_cores)
    listener: Callable[[Progress], None] = lambda progress: None
    scheduler: str = ""  # the address of a Dask cluster, for building maps
    _cluster: "DaskCluster | None" = field(default=None, init=False)
    _cancelled: threading.Event = field(default_factory=threading.Event, init=False)
    _progress: Progress = field(default=Progress(""), init=False)

    def cancel(self) -> None:
        self._cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def report_progress(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.raise_if_cancelled()
        self._progress = Progress(stage, done, total)
        self.listener(self._progress)

    def map_blocks(
        self, stage: str, work: Callable[[Block], Result], blocks: Sequence[Block]
    ) -> list[Result]:
        """Return `work(block)` for each block, in order. Blocks under 0.5 s keep Cancel fast."""

        def run_block(block: Block) -> Result:
            self.raise_if_cancelled()
            return work(block)

        self.report_progress(stage, 0, len(blocks))
        results = []
        with ThreadPoolExecutor(self.threads) as pool:
            is_serial = self.threads == 1 or len(blocks) == 1
            for result in map(run_block, blocks) if is_serial else pool.map(run_block, blocks):
                results.append(result)
                self.report_progress(stage, len(results), len(blocks))
        return results

    def map_chunked(
        self, stage: str, work: Callable[[Block], Result], tasks: Sequence[Block], chunk_size: int
    ) -> list[Result]:
        """Like `map_blocks`, for small tasks that are grouped into blocks of `chunk_size`."""
        blocks = [tasks[start:stop] for start, stop in split_range(len(tasks), chunk_size)]
        block_results = self.map_blocks(stage, lambda block: [work(task) for task in block], blocks)
        return [result for block in block_results for result in block]

    def map_distributed(
        self, stage: str, work: Callable[[Block], Result], blocks: Sequence[Block]
    ) -> list[Result]:
        """Like `map_blocks`, on the cluster if there is one.

        `work` must have no side effects and hold no `Job`. Its closure is sent once, not with each
        block.
        """
        if self._cluster is None or len(blocks) < 2:
            return self.map_blocks(stage, work, blocks)
        return self._cluster.map_blocks(
            stage, lambda index: work(blocks[index]), len(blocks), self.report_progress
        )

    def map_batches(
        self,
        stage: str,
        work: "Callable[[tuple[int, int], Job], Result]",
        count: int,
        size_range: tuple[int, int],
    ) -> list[Result]:
        """Like `map_distributed`, for `work` that parallelises a span of range(count) itself.

        Results must not depend on the spans. `size_range` holds the smallest span worth sending to
        a worker and the largest that fits in memory.
        """
        min_size, max_size = size_range
        if self._cluster and count > min_size:
            size = min(max(min_size, count // self._cluster.compute_task_count()), max_size)
            return self.map_distributed(
                stage, lambda span: work(span, Job(1)), split_range(count, size)
            )

        def report_batch_progress(start: int, stop: int, progress: Progress) -> None:
            fraction = progress.done / max(progress.total, 1)
            self.report_progress(stage, start + int(fraction * (stop - start)), count)

        return [
            work(span, self.create_child(partial(report_batch_progress, *span)))
            for span in split_range(count, max_size) or [(0, 0)]
        ]

    def create_child(self, listener: Callable[[Progress], None]) -> "Job":
        """Return a job that shares threads, cluster and cancellation, and reports to `listener`."""
        child = Job(self.threads, listener)
        child._cluster, child._cancelled = self._cluster, self._cancelled
        return child

    @contextmanager
    def connect_cluster(self) -> "Iterator[DaskCluster | None]":
        """Connect to `scheduler`, if set. Nothing else in the program opens a socket."""
        if not self.scheduler or self._cluster:
            yield self._cluster
            return
        if not find_spec("distributed"):
            raise WorkbenchError(MISSING_DASK_MESSAGE)
        self.report_progress("Connecting to the cluster")
        from workbench.compute.dask_backend import DaskCluster

        self._cluster = cluster = DaskCluster(self.scheduler)
        try:
            cluster.check_versions()
            yield cluster
        finally:
            self._cluster = None
            cluster.close()

    @contextmanager
    def set_as_current(self) -> Iterator[None]:
        """Make this the job that the module's `raise_if_cancelled` checks on this thread."""
        token = _current_job.set(self)
        try:
            yield
        finally:
            _current_job.reset(token)

    @contextmanager
    def report_compilation(self) -> Iterator[None]:
        """Notify the listener whenever a kernel is compiled rather than loaded from the cache."""
        with (
            propagate_interrupts(),
            compilation_events.register_listener(
                lambda is_compiling: self.listener(
                    Progress(COMPILING_STAGE) if is_compiling else self._progress
                )
            ),
        ):
            yield
