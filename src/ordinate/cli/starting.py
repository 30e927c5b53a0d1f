"""The commands that give a newcomer something to start from."""

import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import ordinate
from ordinate.cli.commands import show_run
from ordinate.cli.flags import flags_of, positional, typer_flag
from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.settings.requests import FitRequest


@flags_of(FitRequest, "encoder")
def demo(
    kind: Annotated[str, positional("[text|events]", "Which demo to run.")] = "text",
    out: Annotated[
        Path | None,
        typer_flag("Output", "RUN", "The run folder: a new one under runs/ by default."),
    ] = None,
    **options: Any,
) -> None:
    """Fit bundled support replies or a simulated game log, and rate new rows."""
    if kind not in (kinds := ("text", "events")):
        raise OrdinateError(f"There is no demo {quoted(kind)}.\n{suggestion(kind, kinds)}")
    if out is None:
        names = (Path("runs", f"demo-{number}" if number > 1 else "demo") for number in count(1))
        out = next(name for name in names if not name.exists())
    if kind == "text":
        _text_demo(out, **options)
    else:
        _events_demo(out)


def _text_demo(out: Path, encoder: str | None) -> None:
    from ordinate.demo.replies import DISCLOSURE, NEW_REPLIES, OPTIONS, TABLE

    print(DISCLOSURE, flush=True)
    run = ordinate.fit(TABLE, out=out, encoder=encoder, **OPTIONS)
    print(f"\nTwo new replies to: {NEW_REPLIES['message'][0]}")
    for row in run.predict(NEW_REPLIES, keep="reply").iter_rows(named=True):
        print(f"  {row['reply']}\n    " + ", ".join(f"{t} {row[t]}" for t in run.model.targets))
    show_run(run, str(TABLE))


def _events_demo(out: Path) -> None:
    from ordinate import dsb
    from ordinate.demo.game import DISCLOSURE, write_game_log

    print(DISCLOSURE, flush=True)
    with TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        write_game_log(Path(scratch))
        dsb.import_files(Path(scratch), data)
        run = ordinate.fit(data / dsb.TRAIN, events=data / dsb.LOG, out=out, **dsb.OPTIONS)
        data = Path(shutil.move(data, out / "simulated"))
    rated = run.predict(data / dsb.TEST, events=data / dsb.LOG, id="installation_id", keep="title")
    print("\nThe predicted accuracy group, from 0 to 3, of three new players:")
    for player, title, group, *_ in rated.head(3).iter_rows():
        print(f"  {player} on {title}: {group}")
    show_run(run, str(data / dsb.TEST), "--events", str(data / dsb.LOG))


def recipes(
    name: Annotated[
        str | None, positional("[NAME]", "Print this recipe, to copy and change.")
    ] = None,
) -> None:
    """List the bundled recipes, or print one."""
    from ordinate.recipe import bundled_recipes, load_recipe

    bundled = bundled_recipes()
    if name is None:
        print("\n".join(f"{each:<15}{load_recipe(each).description}" for each in bundled))
    else:
        print(bundled.get(name) or load_recipe(name).to_toml(), end="")


def import_(
    source: Annotated[str, positional("dsb", "Whose files: the 2019 Data Science Bowl's.")],
    folder: Annotated[Path, positional("FOLDER", "The folder with train.csv and test.csv.")],
    out: Annotated[Path, typer_flag("Output", "FOLDER", "Where the tables and the log go.")],
) -> None:
    """Turn a competition's raw files into tables and a log."""
    from ordinate import dsb

    if source != "dsb":
        raise OrdinateError(
            f"There is no import for {quoted(source)}.\n{suggestion(source, ['dsb'])}"
        )
    dsb.import_files(folder, out)
    print("\n".join(dsb.commands(out)))
