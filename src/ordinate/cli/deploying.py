"""The commands that put a model to work at scale."""

from pathlib import Path
from typing import Annotated

import typer

import ordinate
from ordinate import limits
from ordinate.cli import flags
from ordinate.cli.flags import argument, flag
from ordinate.cli.learning import show_run
from ordinate.extras import require


def compress(
    context: typer.Context,
    run: Annotated[Path, argument("RUN", "The run to learn from.")],
    table: Annotated[
        Path, argument("TABLE", "The table that it was fitted on, or new rated rows.")
    ],
    out: Annotated[Path, flag("Output", "RUN", "A new folder for the student's run.")],
    unlabelled: Annotated[
        Path | None, flag("Method", "TABLE", "Unrated rows for the run to label.")
    ] = None,
    encoder: flags.Encoder = None,
    device: flags.Device = "auto",
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
) -> None:
    """Distil a text run into one small, fast model, and say what that keeps and gains."""
    show_run(ordinate.compress(**flags.given(context)), "NEW_TABLE")


def serve(
    run: flags.Run,
    host: Annotated[
        str, flag("Server", "HOST", "127.0.0.1 by default. Any other needs ORDINATE_TOKEN set.")
    ] = "127.0.0.1",
    port: Annotated[int, flag("Server", "PORT", "8000 by default.")] = 8000,
    max_rows: Annotated[
        int, flag("Server", "N", f"Rows in a request: {limits.REQUEST_ROWS:,} by default.", min=1)
    ] = limits.REQUEST_ROWS,
    max_megabytes: Annotated[
        int,
        flag(
            "Server", "N", f"The size of a request: {limits.REQUEST_BYTES >> 20} by default.", min=1
        ),
    ] = limits.REQUEST_BYTES >> 20,
    max_waiting: Annotated[
        int,
        flag("Server", "N", f"Requests in the queue: {limits.WAITING_REQUESTS} by default.", min=1),
    ] = limits.WAITING_REQUESTS,
    device: flags.Device = "auto",
) -> None:
    """Rate rows over HTTP, with a page to try the model in."""
    require("serve")
    from ordinate.serve.server import serve

    model = ordinate.load(run, device=device)
    serve(
        model,
        host,
        port,
        most_rows=max_rows,
        most_bytes=max_megabytes << 20,
        most_waiting=max_waiting,
    )
