"""The functions that put a model to work."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ordinate.extras import require
from ordinate.model.corpus import rate_corpus
from ordinate.model.explain import explain_rows
from ordinate.model.model import Model
from ordinate.model.new_rows import shards_to_rate
from ordinate.model.runtime import Runtime
from ordinate.model.streaming import rate_here
from ordinate.outputs.destination import check_destination
from ordinate.progress import quiet
from ordinate.settings.options import takes
from ordinate.settings.requests import ExplainRequest, LoadRequest, PredictRequest
from ordinate.sources import Source, StrPath
from ordinate.storage.files import as_json, write_text
from ordinate.threads import limit_threads

if TYPE_CHECKING:
    from ordinate.cluster.driver import Cluster


def load(path: StrPath, *, device: str = "auto", threads: int | None = None) -> Model:
    """Open a run folder or a model folder. This needs no network."""
    limit_threads(LoadRequest.of(threads=threads).threads)
    return Model(path, device)


@takes(PredictRequest.options())
def predict(run: StrPath, table: Source, *, out: StrPath, **options: Any) -> None:
    """Stream a file, a folder or a glob into `out`. For a frame back, see `Model.predict`.

    "-" is standard output. In a folder, shards that are already rated are skipped.
    """
    request = PredictRequest.of(run=run, table=table, out=out, **options)
    limit_threads(request.threads)
    runtime = Runtime.load(run, "cpu" if request.ray else request.device)
    with cluster_at(request.ray, request.device) as cluster:
        rate_corpus(runtime, request, cluster.rate if cluster else rate_here)


@takes(ExplainRequest.options())
def explain(run: StrPath, table: Source, *, out: StrPath, **options: Any) -> None:
    """Write what moved each row's ratings, as .html or .json. For a dict, see `Model.explain`."""
    from ordinate.report.page import render

    request = ExplainRequest.of(run=run, table=table, out=out, **options)
    limit_threads(request.threads)
    runtime = Runtime.load(run, request.device)
    with quiet():
        inputs = [each.source for each in shards_to_rate(runtime.spec, table, request)]
    check_destination(request.out, [*inputs, request.events], [".html", ".json"])
    found = explain_rows(runtime, table, request)
    is_json = request.out.suffix.lower() == ".json"
    text = as_json(asdict(found)) if is_json else render("explanation", explanation=found)
    write_text(request.out, text)


def cluster_at(address: str | None, device: str) -> AbstractContextManager[Cluster | None]:
    if not address:
        return nullcontext()
    require("ray")
    from ordinate.cluster.driver import connect

    return connect(address, device)
