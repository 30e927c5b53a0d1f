"""Pretrained models from the hub. Run these with `make test-real`."""

import polars as pl
import pytest

import ordinate
from ordinate.demo.replies import OPTIONS, TABLE

pytestmark = pytest.mark.real


def test_the_demo_is_learned_and_batches_and_back_ends_agree(tmp_path, monkeypatch):
    run = ordinate.fit(TABLE, out=tmp_path, **OPTIONS)
    assert run.metrics["score"] > 0.8
    table, raw = pl.read_csv(TABLE), pl.col("^.*_raw$")
    together = run.predict(table)[:30]
    alone = pl.concat(run.predict(table[row]) for row in range(30))
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    by_torch = ordinate.load(tmp_path).predict(table)[:30]
    for other, deviations in ((alone, 1e-3), (by_torch, 0.1)):  # torch does not compute in int8
        moved = abs((other.select(raw) - together.select(raw)).to_numpy()).max()
        assert moved < deviations * table["clarity"].std()


def test_german_is_read_without_being_asked(tmp_path):
    things = ["Das Essen", "Der Service", "Das Zimmer", "Die Lage", "Der Empfang", "Das Frühstück"]
    verdicts = {
        1: ["furchtbar", "schrecklich", "miserabel", "grauenhaft", "enttäuschend"],
        2: ["wunderbar", "hervorragend", "großartig", "ausgezeichnet", "fantastisch"],
    }
    rows = [
        (f"{thing} war wirklich {word}.", word, rating)
        for rating, words in verdicts.items()
        for word in words
        for thing in things
    ]
    table = pl.DataFrame(rows, schema=["text", "word", "rating"], orient="row")
    run = ordinate.fit(table, text="text", targets="rating", group="word", out=tmp_path)
    assert "multilingual" in run.model.recipe.members[0].encoder
    assert run.metrics["score"] > 0.8, "each verdict is judged without having been seen"
