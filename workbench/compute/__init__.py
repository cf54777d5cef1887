"""Job execution on threads or a Dask cluster, and JIT compilation."""
