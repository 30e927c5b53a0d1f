"""One of many fits on the same texts, which are encoded once and kept in ORDINATE_VECTORS."""

import os
import tempfile
from dataclasses import replace

import ordinate
from ordinate.encoders.vector_cache import vectors_of_fits

os.environ.setdefault("ORDINATE_VECTORS", "runs/vectors")


def trial(rated, held_out, **options):
    """The shipped model's predictions for the held-out rows, and the run's metrics."""
    with tempfile.TemporaryDirectory() as out:
        run = ordinate.fit(rated, out=out, **options)
        runtime = run.model._runtime
        with vectors_of_fits(run.path) as cache:
            runtime.toolkit = replace(runtime.toolkit, vector_cache=cache)
            return run.predict(held_out, flags=False), run.metrics
