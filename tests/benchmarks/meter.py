"""CPU time and peak memory of single steps within one process."""

import ctypes
import gc
import re
import sys
import threading
import time
from typing import NamedTuple

import psutil

from workbench.core.errors import WorkbenchError

SAMPLE_SECONDS = 0.01


class Measurement(NamedTuple):
    seconds: float  # of CPU, on all threads
    peak: float  # MB of the whole process
    added: float  # MB above what it held when the step began


class _MemorySampler(threading.Thread):
    def __init__(self):
        super().__init__(daemon=True)
        self._process = psutil.Process()
        self._stopped = threading.Event()
        self.initial_mb = self.peak_mb = self._read_resident_mb()

    def _read_resident_mb(self):
        return self._process.memory_info().rss / 2**20

    def run(self):
        while not self._stopped.wait(SAMPLE_SECONDS):
            self.peak_mb = max(self.peak_mb, self._read_resident_mb())
        self.peak_mb = max(self.peak_mb, self._read_resident_mb())
        self.own_seconds = time.thread_time()

    def stop_sampling(self):
        self._stopped.set()
        self.join()


class StepMeter:
    def __init__(self, pattern):
        self._pattern = re.compile(pattern)
        self.measurements: dict[str, Measurement] = {}
        self.errors: dict[str, str] = {}

    def is_selected(self, step):
        return bool(self._pattern.search(step))

    def run_required(self, step, work, *arguments, **options):
        """Run a step that later steps depend on, even if unselected; its errors propagate."""
        _release_free_memory()
        sampler, start_time = _MemorySampler(), time.process_time()
        sampler.start()
        try:
            result = work(*arguments, **options)
        finally:
            sampler.stop_sampling()
        seconds = time.process_time() - start_time - sampler.own_seconds
        if self.is_selected(step):
            self.measurements[step] = Measurement(
                seconds, sampler.peak_mb, sampler.peak_mb - sampler.initial_mb
            )
        return result

    def run_optional(self, step, work, *arguments, **options):
        try:
            return (
                self.run_required(step, work, *arguments, **options)
                if self.is_selected(step)
                else None
            )
        except WorkbenchError as error:
            self.errors[step] = str(error)


def _release_free_memory():
    gc.collect(1)
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
