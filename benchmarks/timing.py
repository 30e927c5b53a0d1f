"""Timing a command as a user runs it."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import ordinate

ORDINATE = [sys.executable, "-m", "ordinate"]

# As pip does on installing. Under PYTHONDONTWRITEBYTECODE, each command would do so again.
compileall.compile_dir(ordinate.__path__[0], quiet=1)


@contextmanager
def uncached():
    """With no encoded texts from earlier fits."""
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, ORDINATE_VECTORS=empty):
        yield


def uncached_unless_asked():
    """For a fit that is scored above all. ORDINATE_VECTORS shortens it, and spoils its time."""
    return nullcontext() if "ORDINATE_VECTORS" in os.environ else uncached()


@uncached()
def timed(*words, python=sys.executable):
    """The seconds and peak megabytes of `ordinate WORDS`."""
    start = time.perf_counter()
    # Through a small process, because a child's peak memory starts from its parent's.
    meter = "import resource as r, subprocess as s, sys\n"
    meter += "s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    meter += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", meter, python, *ORDINATE[1:], *map(str, words)],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stdout) / (
        1e6 if sys.platform == "darwin" else 1e3
    )


@uncached()
def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start
