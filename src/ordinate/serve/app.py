"""The HTTP interface of one model."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, SkipValidation, create_model

from ordinate.errors import OrdinateError
from ordinate.io.records import Records
from ordinate.model.runtime import Runtime
from ordinate.outputs.columns import score_names
from ordinate.report.page import render
from ordinate.serve.batcher import Batcher, Rows
from ordinate.serve.guard import Guard
from ordinate.settings.requests import RateRequest, ServeRequest

_OF_FILES = "events", "sheet", "encoding"
_OPTIONS: dict[str, Any] = {
    name: (Annotated[each.field.annotation, SkipValidation], Field(None, description=each.help))
    for name, each in RateRequest.options().items()
    if name not in _OF_FILES
}
"""Their types are for the API's docs. `RateRequest` checks them."""


class _Tables(BaseModel, extra="forbid"):
    rows: Rows = Field(description="An object for each row, with the columns in `GET /model`.")
    events: Rows | None = Field(None, description="For an event model: the rows' events.")


Question = _Tables
if not TYPE_CHECKING:
    Question = create_model("Question", __base__=_Tables, **_OPTIONS)


class Answer(BaseModel):
    predictions: Rows = Field(description="In the rows' order, as `ordinate predict` writes them.")


def make_app(runtime: Runtime, limits: ServeRequest, token: str | None = None) -> FastAPI:
    """With no `token`, only requests for this machine are answered, so no web page can reach it."""
    batcher = Batcher(runtime, limits.max_waiting)
    spec = runtime.spec

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.run())
        yield
        worker.cancel()  # the server has answered every open request by now

    # Only for the docs: Guard checks the token.
    bearer = [Depends(HTTPBearer(auto_error=False))] if token else []
    app = FastAPI(title="Ordinate", version=version("ordinate"), lifespan=lifespan, redoc_url=None)
    app.add_middleware(Guard, token=token, most_bytes=limits.max_megabytes << 20)
    if token is None:
        hosts = "localhost", "127.0.0.1", f"[{limits.host}]" if ":" in limits.host else limits.host
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

    @app.exception_handler(OrdinateError)
    async def mistake(_: Request, error: OrdinateError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        place = ".".join(map(ascii, first["loc"])).replace("'", "")
        remedy = 'Send JSON like {"rows": [{...}]}.'
        return JSONResponse({"detail": f"{place}: {first['msg']}. {remedy}"}, 422)

    @app.post("/predict", dependencies=bearer)
    async def predict(question: Question) -> Answer:
        """Rate rows. A mistake gets 422, too large a request 413, and a full queue 503."""
        if len(question.rows) > limits.max_rows:
            raise HTTPException(413, f"A request may have at most {limits.max_rows:,} rows.")
        if not question.rows:
            return Answer(predictions=[])
        options = {name: getattr(question, name) for name in _OPTIONS}
        if question.events is not None:
            options["events"] = Records("events", question.events, spec.recipe.columns.of_the_log())
        try:
            rated = await batcher.submit(question.rows, RateRequest.of(**options))
            return Answer(predictions=rated)
        except asyncio.QueueFull:
            raise HTTPException(
                503, "Too many requests are waiting.", {"Retry-After": "1"}
            ) from None

    @app.get("/model", dependencies=bearer)
    async def describe() -> dict[str, Any]:
        """The columns that rows and events need, and the ratings that come back."""
        needs = {"columns": spec.columns, "texts": spec.inputs.text_columns}
        gives = {
            "targets": spec.targets,
            "scores": [*score_names(spec.targets, spec.inputs.rivals)],
        }
        columns = spec.recipe.columns
        return {**gives, **needs, "events": columns.of_the_log(), "start": bool(columns.start)}

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    def page() -> str:
        return render("playground", nonce=secrets.token_urlsafe())

    return app
