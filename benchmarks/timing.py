"""Timing a command as a user runs it."""

import os
import subprocess
import sys
import time

ORDINATE = [sys.executable, "-m", "ordinate"]


def timed(*words):
    """The seconds and peak megabytes of `ordinate WORDS`, with no encoded texts cached."""
    environment = {name: value for name, value in os.environ.items() if name != "ORDINATE_VECTORS"}
    start = time.perf_counter()
    # Through a small process, because a child's peak memory starts from its parent's.
    meter = "import resource as r, subprocess as s, sys\n"
    meter += "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    meter += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", meter, *ORDINATE, *map(str, words)],
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stdout) / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start
