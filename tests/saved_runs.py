"""Writes tests/format_N/: a tiny run of each kind, with simulated rows and their predictions.

Run it once when the format's number rises. A released format's folder is never written again.
"""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from logs import FLAGS, START, course
from tiny import WORDS, write_encoder

import ordinate
from ordinate.fitting import ladder, plan
from ordinate.model.folder import FORMAT

OUTPUT = {"interval": 0.8, "flags": True}
WEEKLY = {"as_of": None, "start": "began", "every": "10d", "until": "20d", "cut": 3}
RECIPES = {
    "heads": """
        decoding.blend = 'mean'  # so that every member shows in the predictions
        rules = [{target='mark', column='topic', values='rare', then=4}]
        members = [
            {kind='linear', encoder='tiny'}, {kind='kernel', encoder='tiny', per_task=true},
            {kind='mlp', texts='last'}, {kind='ngrams'},
            {kind='linear', encoder='tiny', reads='peaks', rank_targets=true},
            {kind='kernel', encoder='tiny', reads=['means', 'alignment']},
            {kind='linear', encoder='tiny', reads='entailment'},
        ]""",
    "network": """
        decoding.blend = 'mean'
        tagger = {posts='posts.csv', shortest=2}
        [[members]]
        kind = 'network'
        encoder = 'x'
        code = true
        math = true
        towers = [{texts='context'}, {texts='last'}]
        training = {epochs=1, tuned_layers=1}
        [[members]]
        kind = 'network'
        encoder = 'x'
        depth = 0.67
        pooling = 'learned'
        training = {epochs=2, tuned_layers=0}""",
    "pairs": """
        decoding.blend = 'mean'
        members = [
            {kind='kernel', encoder='tiny', reads=['means', 'alignment']}, {kind='ngrams'},
            {kind='network', encoder='tiny', folds=1, training={epochs=1, tuned_layers=0}},
        ]""",
    "events": """
        members = [{kind='trees', most_trees=20}, {kind='history', width=16, absent='blank'}]""",
    "weekly": """
        decoding.blend = 'mean'
        members = [{kind='trees', most_trees=20}, {kind='history', width=16, refit=true}]""",
}


WINNERS = {1: "A", 0: "tie", -1: "B"}


def chat(reply):
    turns = {"user": "question", "assistant": reply}
    return pl.concat_list(
        pl.struct(role=pl.lit(role), content=each) for role, each in turns.items()
    )


def main():
    out, random, (table, log) = (
        Path(__file__).resolve().with_name(f"format_{FORMAT}"),
        np.random.default_rng(0),
        course(48),
    )
    out.mkdir()
    os.chdir(tempfile.mkdtemp())
    write_encoder(Path("tiny"), "bert")

    def words(count):
        return " ".join(random.choice(WORDS, count))

    table = table.with_columns(
        question=pl.Series([words(6) for _ in table["grade"]]),
        answer=pl.Series(["good " * grade + words(8) + " $x = y$" for grade in table["grade"]]),
        topic=pl.Series(random.choice(["a", "b", "rare"], 48)),
        prompt=pl.row_index() % 2,
        age=pl.Series(random.normal(size=48)),
        mark="grade",
        began=START,
        level=pl.col("grade").replace_strict({1: "poor", 2: "fair", 3: "good", 4: "good"}),
    )
    table = table.with_columns(
        chat_a=chat("answer"),
        chat_b=chat(pl.Series([words(9) for _ in table["grade"]])),
        age_a="age",
        age_b=pl.col("age").reverse(),
        winner=(pl.col("grade") - pl.col("grade").reverse()).sign().replace_strict(WINNERS),
        judge=(pl.col("prompt").cast(int) * 2 - 1).replace_strict(WINNERS),
    )
    pl.DataFrame(
        {"html": [f"<p>{words(9)}</p><pre>int x = y ; return x ;</pre>" for _ in range(8)]}
    ).write_csv("posts.csv")
    log = log.rename({"mark": "points"}).with_columns(
        grade=(pl.col("points") / 20).round().clip(1, 4)
    )
    texts = {
        "text": ["question", "answer"],
        "targets": ["mark", "level"],
        "task": "prompt",
        "encoder": "tiny",
    }
    options = {
        "heads": texts | {"encoder": None},
        "network": texts,
        "pairs": {
            "pair": "chat_a,chat_b",
            "targets": "winner",
            "feature": ["age_a", "age_b", "judge"],
        },
        "events": FLAGS | {"events": log, "event": ["what", "points", "grade"]},
        "weekly": FLAGS | WEEKLY | {"events": log, "event": ["what", "points"]},
    }
    table[40:].write_parquet(out / "rows.parquet")
    log.filter(pl.col("who").is_in(table["who"][40:].implode())).write_parquet(out / "log.parquet")
    # So that no absolute path is saved.
    with patch.object(plan, "located", str), patch.object(ladder, "located", str):
        for kind, recipe in RECIPES.items():
            Path("recipe.toml").write_text(recipe)
            settings = {"feature": ["age", "topic"], "folds": 2} | options[kind]
            ordinate.fit(table[:40], recipe="recipe.toml", out=out / kind, **settings)
        ordinate.compress(out / "heads", table[:40], encoder="tiny:1", out=out / "student")
    for kind in (*RECIPES, "student"):
        rows = out / "rows.parquet"
        ordinate.predict(out / kind, rows, out=out / f"{kind}.csv", **options_of(out / kind))


def options_of(run):
    """Those that a saved run's predictions were made with."""
    events = run.parent / "log.parquet" if run.name in ("events", "weekly") else None
    as_of = "at" if run.name == "weekly" else None
    chances = run.parent.name != "format_1"
    return OUTPUT | {"events": events, "as_of": as_of, "probabilities": chances}


if __name__ == "__main__":
    main()
