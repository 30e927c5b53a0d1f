"""Tiny random encoders and small simulated tables. No unmarked test touches the network."""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings
from logs import FLAGS, course
from tiny import WORDS, write_encoder

import ordinate
from ordinate.cli.main import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["ORDINATE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("ORDINATE_VECTORS", None)


@pytest.fixture(scope="session")
def data():
    """The public data sets of docs/benchmarks.md, which are not part of the repository."""
    folder = Path(os.environ.get("ORDINATE_DATA", "data"))
    if not folder.is_dir():
        pytest.skip("needs the data folder: set ORDINATE_DATA")
    return folder


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """The folder of a tiny encoder, by its model type."""
    return cache(lambda kind: write_encoder(tmp_path_factory.mktemp(kind), kind))


@pytest.fixture(scope="session")
def encoder(encoders):
    return encoders("bert")


@pytest.fixture(scope="session")
def simulate():
    def table(rows=150, seed=0):
        """Answers whose `quality`, from 1 to 5, follows how often they say "good"."""
        random = np.random.default_rng(seed)
        quality = random.integers(1, 6, rows)

        def filler(words):
            return list(random.choice(WORDS[2:], words))

        answers = [
            ["good"] * (q - 1) + ["bad"] * (5 - q) + filler(random.integers(3, 9)) for q in quality
        ]
        questions = [" ".join(filler(12)) for _ in range(-(-rows // 3))]
        return pl.DataFrame(
            {
                "id": [f"{row:04}" for row in range(rows)],
                "question": [questions[row // 3] for row in range(rows)],
                "answer": [" ".join(random.permutation(words)) for words in answers],
                "quality": quality,
                "noise": random.integers(1, 4, rows),
            }
        )

    return table


@pytest.fixture(scope="session")
def simulate_pairs(simulate):
    def table(rows=150, seed=0):
        """Each two of a question's three answers. The `judge` errs on one pair in ten."""
        answers = simulate(rows, seed).with_row_index("n")
        sides = answers.select(
            "n", "question", a="answer", merit_a="quality", system_a=pl.col("n") % 3
        )
        rivals = sides.select("question", b="a", merit_b="merit_a", system_b="system_a")
        pairs = sides.join(rivals, "question", maintain_order="left_right")
        pairs = pairs.filter((pl.col("system_a") + 1) % 3 == pl.col("system_b"))
        lead = (pl.col("merit_a") - pl.col("merit_b")).sign()
        words = {1: "a", 0: "tie", -1: "b"}
        judge = pl.when(pl.col("n") % 10 == 0).then(-lead).otherwise(lead)
        verdicts = {"winner": lead.replace_strict(words), "judge": judge.replace_strict(words)}
        return pairs.with_columns(id=answers["id"], **verdicts).drop("n")

    return table


@pytest.fixture(scope="session")
def run(simulate, encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return ordinate.fit(
        simulate(),
        text=["question", "answer"],
        targets=["quality", "noise"],
        out=out,
        encoder=encoder,
    )


@pytest.fixture(scope="session")
def event_run(tmp_path_factory):
    table, log = course()
    recipe = tmp_path_factory.mktemp("recipe") / "events.toml"
    recipe.write_text("members = [{kind = 'trees'}, {kind = 'history', epochs = 6}]")
    out = tmp_path_factory.mktemp("events")
    return ordinate.fit(table, events=log, out=out, recipe=recipe, folds=3, **FLAGS)


@pytest.fixture
def fit(encoder, tmp_path):
    """`ordinate.fit` with the tiny encoder, a new folder, and the simulated table's columns."""
    made = []

    def call(table, **options):
        made.append(tmp_path / f"run-{len(made)}")
        defaults = {"text": "answer", "targets": "quality", "out": made[-1], "encoder": encoder}
        return ordinate.fit(table, **defaults | options)

    return call


@pytest.fixture(scope="session")
def quick_fit(tmp_path_factory):
    """`ordinate.fit` with the members that need no encoder and no torch, into a new folder."""
    recipe = tmp_path_factory.mktemp("recipe") / "quick.toml"
    recipe.write_text(
        "members = [{kind = 'trees', most_trees = 100, rate = 0.2}, {kind = 'ngrams'}, "
        "{kind = 'linear'}, {kind = 'kernel'}]"
    )

    def call(table, **options):
        defaults = {"targets": "mark", "recipe": recipe, "out": tmp_path_factory.mktemp("quick")}
        return ordinate.fit(table, **defaults | options)

    return call


@pytest.fixture
def command(monkeypatch, capfd):
    """Run `ordinate ...` in this process: the exit code, standard output and standard error."""

    def call(*words):
        capfd.readouterr()
        monkeypatch.setattr("sys.argv", ["ordinate", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return call


@pytest.fixture(scope="module")
def page():
    """A page of headless Chromium."""
    from playwright.sync_api import sync_playwright

    found = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not found:
        pytest.skip("needs Chromium on the PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=found) as browser,
    ):
        yield browser.new_page()
