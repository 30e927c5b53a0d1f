"""The HTTP interface of one model."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

import ordinate
from ordinate import limits
from ordinate.errors import OrdinateError
from ordinate.inference.model import Model
from ordinate.options import PredictOptions
from ordinate.report.page import render
from ordinate.serve.batcher import Batcher, Rows
from ordinate.serve.guard import Guard
from ordinate.tables.records import Records


class Question(BaseModel, extra="forbid"):
    rows: Rows = Field(description="An object for each row, with the columns in `GET /model`.")
    events: Rows | None = Field(None, description="For an event model: the rows' events.")
    as_of: str | None = Field(None, description="The rows' moment: a column, a date or `end`.")
    id: str | None = Field(None, description="The column that names each row.")
    keep: list[str] | None = Field(None, description="Columns to copy into the answer.")
    interval: float | None = Field(None, description="Add intervals with this coverage.")
    flags: bool | None = Field(
        None, description="The reasons for a person to look at a row: on, unless `ratings_only`."
    )
    ratings_only: bool = False


class Answer(BaseModel):
    predictions: Rows = Field(description="In the rows' order, as `ordinate predict` writes them.")


def make_app(
    model: Model,
    *,
    token: str | None = None,
    hosts: tuple[str, ...] = ("localhost", "127.0.0.1", "[::1]"),
    most_rows: int = limits.REQUEST_ROWS,
    most_bytes: int = limits.REQUEST_BYTES,
    most_waiting: int = limits.WAITING_REQUESTS,
) -> FastAPI:
    """With no `token`, only requests for `hosts` are answered, so that no web page can reach it."""
    batcher = Batcher(model.predictor, most_waiting)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        worker = asyncio.create_task(batcher.run())
        yield
        worker.cancel()  # the server has answered every open request by now

    # Only for the docs: Guard checks the token.
    bearer = [Depends(HTTPBearer(auto_error=False))] if token else []
    app = FastAPI(title="Ordinate", version=ordinate.__version__, lifespan=lifespan, redoc_url=None)
    app.add_middleware(Guard, token=token, most_bytes=most_bytes)
    if token is None:
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

    @app.exception_handler(OrdinateError)
    async def mistake(_: Request, error: OrdinateError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        place = ".".join(map(ascii, first["loc"])).replace("'", "")
        return JSONResponse(
            {"detail": f'{place}: {first["msg"]}. Send JSON like {{"rows": [{{...}}]}}.'}, 422
        )

    @app.post("/predict", dependencies=bearer)
    async def predict(question: Question) -> Answer:
        """Rate rows. A mistake gets 422, too large a request 413, and a full queue 503."""
        if len(question.rows) > most_rows:
            raise HTTPException(413, f"A request may have at most {most_rows:,} rows.")
        if not question.rows:
            return Answer(predictions=[])
        options = question.model_dump(exclude={"rows", "events"})
        if question.events is not None:
            options["events"] = Records(
                "events", question.events, model.recipe.columns.of_the_log()
            )
        try:
            return Answer(
                predictions=await batcher.submit(question.rows, cast(PredictOptions, options))
            )
        except asyncio.QueueFull:
            raise HTTPException(
                503, "Too many requests are waiting.", {"Retry-After": "1"}
            ) from None

    @app.get("/model", dependencies=bearer)
    async def describe() -> dict[str, Any]:
        """The columns that rows and events need, and the ratings that come back."""
        columns = model.recipe.columns
        return {
            "targets": model.targets,
            "columns": model.columns,
            "texts": model.schema.texts,
            "events": columns.of_the_log(),
        }

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    def page() -> str:
        return render("playground", nonce=secrets.token_urlsafe())

    return app
