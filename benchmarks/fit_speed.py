"""The whole QUEST fit, beside the time that sentence-transformers needs only to encode its texts.

Both use the same encoder at 512 tokens, already downloaded. The fit is a new process with no
encoded texts cached. Only the peer's `encode` calls are timed.
"""

import time
from pathlib import Path

import polars as pl
from sets import SETS, parser
from timing import timed

from ordinate.recipe import load_recipe


def time_fit(data, out):
    quest = SETS["quest"]
    seconds, megabytes = timed(
        "fit", data / quest.file, *quest.flags(), "--preset=fast", "--out", out
    )
    print(f"ordinate fit: {seconds:.0f} s, peak memory {megabytes / 1000:.2f} GB", flush=True)
    return seconds


def time_peer(table, dtype, batch_size):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(
        load_recipe("fast").encoder_names[0], device="cpu", model_kwargs={"dtype": dtype}
    )
    assert model.max_seq_length == 512
    start = time.perf_counter()
    for column in SETS["quest"].options["text"]:
        model.encode(table[column].to_list(), batch_size=batch_size)
    return time.perf_counter() - start


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--out", type=Path, default=Path("runs/quest-fast"))
    given = arguments.parse_args()
    ours = time_fit(given.data, given.out)
    table = pl.read_csv(given.data / SETS["quest"].file)
    theirs = time_peer(table, "float32", 32)
    print(
        f"sentence-transformers, defaults: {theirs:.0f} s, {theirs / ours:.2f} times the fit",
        flush=True,
    )
    theirs = 8 * time_peer(table.gather_every(8), "bfloat16", 8)
    print(
        f"in bf16 and batches of 8, from an eighth of the rows: {theirs:.0f} s, "
        f"{theirs / ours:.2f} times"
    )


if __name__ == "__main__":
    main()
