"""Whether intervals, flags, reviews, explanations and summaries keep their promises."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import t as student
from sets import SETS, TRAITS, parser

import ordinate
from ordinate.dataset.dataset import load_dataset
from ordinate.settings.requests import Request

NAMES = ["ellipse", "asap-sas", "opinsummeval", "quest"]


def read(data, name):
    return pl.read_csv(data / SETS[name].file, infer_schema=False)


def fitted(table, options, out):
    if not (out / "metrics.json").exists():
        ordinate.fit(table, preset="fast", out=out, **options)
    return ordinate.Run(out)


def outer_split(data, name, runs):
    """A model fitted without one of five grouped folds, and the rows of that fold."""
    table, options = read(data, name), {k: v for k, v in SETS[name].options.items() if k != "fold"}
    rated, held_out = replace(SETS[name], options=options).split(table)
    return fitted(rated, options, runs / f"{name}-outer"), held_out


def holdout(data, runs):
    for name in NAMES:
        run, new = outer_split(data, name, runs)
        options = {k: v for k, v in SETS[name].options.items() if k != "fold"}
        rated = run.predict(new, interval=0.9)
        targets = load_dataset(new, None, Request.of(**options)).ratings.targets
        covered = [
            (rated[f"{t.name}_low"].to_numpy()[t.items] <= t.ratings + 1e-9)
            & (t.ratings - 1e-9 <= rated[f"{t.name}_high"].to_numpy()[t.items])
            for t in targets
        ]
        held = ordinate.evaluate(rated, new, **options)
        print(
            f"{name}: 90% intervals cover {np.mean(np.concatenate(covered)):.3f}; cross-validated "
            f"{run.metrics['score']:.3f}, held out {held['score']:.3f} "
            f"{np.round(held['interval'], 3)}",
            flush=True,
        )


def unfamiliar(data, runs):
    """Another set's texts stand in for the rated text, beside the set's own contexts."""
    for name in NAMES:
        run, new = outer_split(data, name, runs)
        column, shares = SETS[name].options["text"][-1], {}
        for other in NAMES:
            rows = new.sample(min(len(new), 600 if other == name else 150), seed=0)
            if other != name:
                texts = read(data, other)[SETS[other].options["text"][-1]].sample(len(rows), seed=0)
                rows = rows.with_columns(texts.alias(column))
            shares[other] = round(
                run.predict(rows, flags=True)["flags"].str.contains("unfamiliar").mean(), 3
            )
        print(f"{name} flags {shares}", flush=True)


def review(data, runs):
    """A corrupted rating is any other level of its task's scale, at random."""
    for name, target in (("asap-sas", "Score1"), ("ellipse", "cohesion")):
        table, random = read(data, name), np.random.default_rng(0)
        ratings, options = table[target].to_list(), SETS[name].options | {"targets": target}
        task = table[options["task"]] if "task" in options else pl.Series([""] * len(table))
        wrong = random.choice(len(table), len(table) // 20, replace=False).tolist()
        for row in wrong:
            ratings[row] = str(
                random.choice(sorted(set(table[target].filter(task == task[row])) - {ratings[row]}))
            )
        run = fitted(
            table.with_columns(pl.Series(target, ratings)), options, runs / f"{name}-corrupted"
        )
        listed = pl.read_csv(run.path / "review.csv", infer_schema=False)[options["id"]]
        hits = listed.is_in(table[options["id"]][wrong].implode())
        print(
            f"{name}: {hits.mean() / 0.05:.1f} times their share in review.csv, "
            f"{hits[:50].mean() / 0.05:.1f} in its top 50",
            flush=True,
        )


def explain(data, runs):
    """Also scored by a second model, since the first sentence is the largest by construction."""
    run, new = outer_split(data, "asap-sas", runs)
    options = SETS["asap-sas"].options
    Path(runs, "ngrams.toml").write_text("members = [{kind = 'ngrams', per_task = true}]")
    second = fitted(
        read(data, "asap-sas").join(new, "Id", "anti"),
        options | {"recipe": runs / "ngrams.toml"},
        runs / "asap-ngrams",
    )
    new, random, texts = (
        new.sample(150, seed=0),
        np.random.default_rng(0),
        {"first": [], "random": []},
    )
    for row in run.explain(new)["rows"]:
        parts = row["parts"]
        first = np.argmax([abs(part["effects"]["Score1"]) for part in parts])
        for kind, gone in (("first", first), ("random", random.integers(len(parts)))):
            texts[kind].append("".join(p["part"] for place, p in enumerate(parts) if place != gone))
    for label, model in (("the model", run), ("an n-gram model", second)):
        whole = model.predict(new)["Score1_raw"]
        moved = {
            k: (model.predict(new.with_columns(EssayText=pl.Series(v)))["Score1_raw"] - whole)
            .abs()
            .mean()
            for k, v in texts.items()
        }
        print(
            f"{label} moves {moved['first']:.3f} without the first-ranked sentence, "
            f"{moved['random']:.3f} without a random one",
            flush=True,
        )


def summarise(data, runs):
    """Predictions are out of fold. A system's true mean is that of all its 100 summaries."""
    options, table = SETS["opinsummeval"].options, read(data, "opinsummeval")
    oof = fitted(table, options, runs / "opinsummeval-fast").oof.join(
        table.select("id", "system", "business"), "id"
    )
    table = table.with_columns(
        ((pl.col(f"{t}_1").cast(float) + pl.col(f"{t}_2").cast(float)) / 2).alias(t) for t in TRAITS
    )
    covered, widths, alone = [], [], []
    for seed in range(100):
        known = table.sample(fraction=0.2, seed=seed)
        summary = ordinate.summarise(
            oof, known, by="system", targets=options["targets"], id="id", group="business"
        )
        for trait in TRAITS:
            for system, entry in summary["targets"][trait]["systems"].items():
                (low, high), given = entry["interval"], known.filter(system=system)[trait]
                covered.append(low <= table.filter(system=system)[trait].mean() <= high)
                widths.append(high - low)
                alone.append(
                    2 * student.ppf(0.975, len(given) - 1) * given.std() / len(given) ** 0.5
                )
    print(
        f"95% intervals cover {np.mean(covered):.3f}, and are {np.mean(widths):.3f} wide; from "
        f"the ratings alone {np.mean(alone):.3f}"
    )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (summarise, holdout, unfamiliar, review, explain)}
    arguments = parser(__doc__)
    arguments.add_argument("what", nargs="*", default=list(parts))
    arguments.add_argument(
        "--runs", type=Path, default=Path(tempfile.gettempdir(), "ordinate-trust")
    )
    given = arguments.parse_args()
    for what in given.what:
        parts[what](given.data, given.runs)
