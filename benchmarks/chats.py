"""Chats as they come, beside the same turns joined into one text, on the same folds."""

import tempfile
from pathlib import Path

import polars as pl
from sets import parser

import ordinate


def main(data, folder):
    file = data / "chats/chats.jsonl.gz"
    options = {"targets": "review.satisfaction", "preset": "fast"}
    chats = ordinate.fit(file, text="messages", out=folder / "chats", **options)
    turn = pl.format("{}: {}", *(pl.element().struct[name] for name in ("role", "content")))
    table = pl.read_ndjson(file).with_columns(
        pl.col("messages").list.eval(turn).list.join("\n"), fold=chats.oof["fold"]
    )
    joined = ordinate.fit(table, text="messages", fold="fold", out=folder / "joined", **options)
    print(ordinate.compare(joined, chats))
    print(f"Undecoded: joined {joined.metrics['raw']:.3f}, as chats {chats.metrics['raw']:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(parser(__doc__).parse_args().data, Path(scratch))
