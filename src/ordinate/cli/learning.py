"""The commands that make and use a model."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import ordinate
from ordinate.cli import flags
from ordinate.cli.flags import Many, One, argument, flag
from ordinate.errors import OrdinateError, quoted, suggestion


def fit(
    context: typer.Context,
    table: Annotated[
        Path, argument("TABLE", "The rated rows: CSV, TSV, JSON Lines, Parquet or xlsx.")
    ],
    out: Annotated[
        Path, flag("Output", "RUN", "A new folder for the run, or an unfinished run to resume.")
    ],
    text: Annotated[
        Many,
        flag("Inputs", "COL", "A column of text. Repeats: context first, the rated text last."),
    ] = None,
    feature: Annotated[
        Many, flag("Inputs", "COL", "A column of numbers or categories. Repeats.")
    ] = None,
    targets: flags.Targets = None,
    id: flags.Id = None,
    rater: flags.Rater = None,
    levels: flags.Levels = None,
    task: flags.Task = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    fold: flags.Fold = None,
    folds: flags.Folds = None,
    seed: flags.Seed = None,
    preset: Annotated[
        One, flag("Method", "fast|balanced|best", "How much time to spend: fast by default.")
    ] = None,
    recipe: Annotated[
        One, flag("Method", "NAME_OR_FILE", "A recipe; flags override its settings.")
    ] = None,
    encoder: flags.Encoder = None,
    metric: flags.Metric = None,
    decoder: flags.Decoder = None,
    unlabelled: Annotated[
        Path | None, flag("Method", "TABLE", "Unrated rows, to learn from by pseudo-labels.")
    ] = None,
    code_posts: Annotated[
        Path | None, flag("Method", "TABLE", "HTML posts to train a recipe's code tagger on.")
    ] = None,
    device: flags.Device = "auto",
    time_limit: Annotated[
        One, flag("Machine", "30m", "Plan members and folds to end within this time.")
    ] = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
) -> None:
    """Learn a table's ratings, and score the model on rows that it never saw."""
    _show(ordinate.fit(**flags.given(context)), "NEW_TABLE")


def predict(
    context: typer.Context,
    run: Annotated[Path, argument("RUN", "A run folder, or its model folder.")],
    table: Annotated[Path, argument("TABLE", "The rows to rate.")],
    out: flags.OutTable = None,
    keep: Annotated[
        Many, flag("Output", "COL", "A column to copy into the output. Repeats.")
    ] = None,
    ratings_only: Annotated[
        bool,
        flag("Output", None, "Only the id and the ratings: a Kaggle submission.", "--ratings-only"),
    ] = False,
    device: flags.Device = "auto",
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
) -> None:
    """Rate new rows with a fitted model."""
    from ordinate.tables.write import check_destination, write_table

    check_destination(out, [table, run / "oof.csv"])
    options = flags.given(context, but=("run", "out", "device"))
    write_table(ordinate.load(run, device=device).predict_batches(**options), out)


def demo(
    kind: Annotated[str, argument("[text]", "Which demo to run.")] = "text",
    out: Annotated[
        Path | None, flag("Output", "RUN", "The run folder: a new one under runs/ by default.")
    ] = None,
    encoder: flags.Encoder = None,
) -> None:
    """Fit a bundled table of support replies, and rate two new ones."""
    from ordinate.demo.replies import DISCLOSURE, NEW_REPLIES, OPTIONS, TABLE

    if kind != "text":
        raise OrdinateError(f"There is no demo {quoted(kind)}.\n{suggestion(kind, ['text'])}")
    if out is None:
        names = (Path("runs", f"demo-{number}" if number > 1 else "demo") for number in count(1))
        out = next(name for name in names if not name.exists())
    print(DISCLOSURE, flush=True)
    run = ordinate.fit(TABLE, out=out, encoder=encoder, **OPTIONS)
    print(f"\nTwo new replies to: {NEW_REPLIES['message'][0]}")
    for row in run.predict(NEW_REPLIES, keep="reply").iter_rows(named=True):
        print(f"  {row['reply']}\n    " + ", ".join(f"{t} {row[t]}" for t in run.model.targets))
    _show(run, str(TABLE))


def recipes(
    name: Annotated[One, argument("[NAME]", "Print this recipe, to copy and change.")] = None,
) -> None:
    """List the bundled recipes, or print one."""
    from ordinate.recipe import bundled_recipes, load_recipe

    bundled = bundled_recipes()
    if name is None:
        print("\n".join(f"{each:<15}{load_recipe(each).description}" for each in bundled))
    else:
        print(bundled.get(name) or load_recipe(name).to_toml(), end="")


def _show(run: Any, table: str) -> None:
    print(
        f"\nAgreement with the ratings, on rows that the model never saw:\n\n{run}\n\n"
        f"Report:        {run.path / 'report.html'}\n"
        f"Rate new rows: {shlex.join(['ordinate', 'predict', str(run.path), table])} --out "
        "rated.csv"
    )
