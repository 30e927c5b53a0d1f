"""What reading and writing compressed shards costs, beside a whole `fast` prediction of them."""

import tempfile
from pathlib import Path

import polars as pl
from sets import parser
from timing import seconds, timed

import ordinate
from ordinate.io.read import read_batches
from ordinate.io.write import write_table
from ordinate.settings.sections import Reading

RATED = 300
ROWS = 2000


def documents(data):
    """Short answers, which are the worst case: they take the encoder the least time for a row."""
    table = pl.read_csv(data / "asap-sas/train.csv").sample(fraction=1, shuffle=True, seed=0)
    return table.select(
        id=pl.col("Id").cast(pl.String),
        text="EssayText",
        metadata=pl.struct("EssaySet", scores=pl.concat_list("Score1", "Score2")),
    )


def copy(file, out):
    """All that `predict --keep '*'` does with a shard, but for rating it."""
    batches = read_batches(file, Reading(), ["text", "*"], batch_rows=1024)
    write_table((batch.frame for batch in batches), out)


def main(data, folder):
    table = documents(data)
    options = {"text": "text", "targets": "score=metadata.scores"}
    run = ordinate.fit(table[:RATED], preset="fast", out=folder / "run", **options)
    for suffix in (".jsonl.gz", ".jsonl.zst"):
        file, out = folder / f"in{suffix}", folder / f"out{suffix}"
        write_table([table[:ROWS]], file)
        whole, _ = timed("predict", run.path, file, "--keep", "*", "--out", out)
        part = seconds(copy, file, out)
        print(f"{suffix}: {part:.2f} s of {whole:.1f} s, or {part / whole:.1%}", flush=True)
    # With no encoder, so that a large shard takes minutes and not hours.
    (folder / "light.toml").write_text("members = [{kind = 'linear'}]")
    run = ordinate.fit(table[:RATED], recipe=folder / "light.toml", out=folder / "light", **options)
    for times in (1, 10):
        write_table([table] * times, file)
        out = folder / f"{times}.jsonl.gz"
        took, peak = timed("predict", run.path, file, "--keep", "*", "--no-flags", "--out", out)
        print(f"{times * len(table):,} rows: {took:.1f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(parser(__doc__).parse_args().data, Path(scratch))
