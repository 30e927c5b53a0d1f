"""The `ordinate` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import io
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import typer
from typer.core import TyperCommand

import ordinate
from ordinate.cli import caching, commands, starting
from ordinate.errors import OrdinateError, is_out_of_memory
from ordinate.settings.requests import LoadRequest
from ordinate.threads import limit_threads

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""By default, the collector keeps searching the imported libraries, which hold no garbage."""

_INTERRUPTED = 130
_TERMINATED = 143


class _Command(TyperCommand):
    """Refuses a second value for a flag that takes one, which would silently replace the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not flag.multiple:
                raise OrdinateError(f"{flag.opts[0]} is given {count} times.\nGive it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """polars takes its limit only before it is imported."""
        if "threads" in ctx.params:
            limit_threads(LoadRequest.of(threads=ctx.params["threads"]).threads)
        return super().invoke(ctx)


app = typer.Typer(
    help="Learn to give the ratings that people gave. Try `ordinate demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: list[Any] = [
    starting.demo,
    *commands.ALL,
    starting.recipes,
    starting.import_,
    caching.cache,
]
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_"), cls=_Command)(command)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        print(f"ordinate {ordinate.__version__}")
        raise typer.Exit


@contextmanager
def _unwinding_when_killed() -> Iterator[None]:
    """Python's own answer to `kill` skips all cleaning up, and would leave half an output."""
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _without_scikit_learn() -> Iterator[None]:
    """No command needs it, but XGBoost and transformers take a second to import it if they can."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("sklearn", None)
    try:
        yield
    finally:
        if modules["sklearn"] is None:
            del modules["sklearn"]


def _skip_last_collection() -> None:
    """It takes a fifth of a second. But without it, torch's libraries would report leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


@_without_scikit_learn()
def main() -> None:
    """Run a command. A user's mistake, or a fault of the machine, is one message and exit 2."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _unwinding_when_killed() if sys.argv[1:2] == ["predict"] else nullcontext():
            # On Windows, Typer would expand a quoted glob of columns as one of files.
            app(prog_name="ordinate", windows_expand_args=False)
    except SystemExit as stopped:
        if stopped.code == _INTERRUPTED and sys.argv[1:2] in (["fit"], ["compress"]):
            resumes = "The same command goes on from the work that was finished."
            print(f"Stopped. {resumes}", file=sys.stderr)
        raise
    except OrdinateError as error:
        _fail(error.with_flags())
    except OSError as error:
        _fail(f"{error}\nPut that right and run the command again: finished work is kept.")
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        _fail("the machine ran out of memory.\nUse fewer rows or a smaller --encoder.")


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
