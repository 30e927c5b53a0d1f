"""The functions that make a run."""

from typing import Any

from ordinate.api.rating import cluster_at
from ordinate.api.run import Run
from ordinate.encoders.device import choose_device
from ordinate.fitting.compress import compress_run
from ordinate.fitting.executor import LocalExecutor
from ordinate.fitting.fit import fit_run
from ordinate.settings.options import takes
from ordinate.settings.requests import CompressRequest, FitRequest
from ordinate.sources import Source, StrPath
from ordinate.threads import limit_threads


@takes(FitRequest.options())
def fit(table: Source, *, out: StrPath, **options: Any) -> Run:
    """Learn the ratings in `targets` from texts, features or `events`, and write a run folder.

    `table` is a path, or a polars or pandas frame. An interrupted fit resumes when it is called
    again with the same `out`. A mistake in the input raises `OrdinateError`. Where a flag repeats,
    its keyword takes a list.

        run = fit("marks.xlsx", text=["question", "answer"], targets="mark", out="runs/marks")
    """
    request = FitRequest.of(table=table, out=out, **options)
    limit_threads(request.threads)
    with cluster_at(request.ray, request.device) as cluster:
        fit_run(request, cluster or LocalExecutor(choose_device(request.device)))
    return Run(out, request.device)


@takes(CompressRequest.options())
def compress(run: StrPath, table: Source, *, out: StrPath, **options: Any) -> Run:
    """Distil a text run into a small student. `metrics["compression"]` has each size's score."""
    request = CompressRequest.of(run=run, table=table, out=out, **options)
    limit_threads(request.threads)
    compress_run(request)
    return Run(out, request.device)
