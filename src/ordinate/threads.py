"""How many cores Ordinate uses, and running jobs on them."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from threadpoolctl import threadpool_limits

_OPENMP = "OMP_NUM_THREADS"
_READ_AT_START = _OPENMP, "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"
"""By torch and XGBoost, by numpy and scipy, by polars, and by the tokenizers."""


def cores() -> int:
    """As many as OMP_NUM_THREADS says, or else as the machine or its container allows."""
    machine = os.process_cpu_count() or 1
    if given := re.match(r"[1-9]\d*", os.environ.get(_OPENMP, "")):
        return min(int(given[0]), machine)
    import polars as pl

    # Unlike Python, polars knows of a container's quota, unless it has been given a number.
    return machine if "POLARS_MAX_THREADS" in os.environ else pl.thread_pool_size()


def limit_threads(threads: int | None) -> None:
    """Hold every library to so many threads, or to `cores`, for the rest of the process."""
    # Threads that spin while they wait take the core from the one that they are waiting for.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    machine = os.process_cpu_count() or 1
    count = min(threads or cores(), machine)
    if not threads and count == machine:
        return
    os.environ |= dict.fromkeys(_READ_AT_START, str(count))
    threadpool_limits(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)


def in_threads[T](jobs: Iterable[Callable[[], T]], threads: int) -> Iterator[T]:
    """Their results in order. Only a few are worked out ahead, so that memory stays bounded."""
    if threads == 1:
        yield from (job() for job in jobs)
        return
    running = deque[Future[T]]()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
