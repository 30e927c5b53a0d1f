"""A whole `ordinate predict` of 3,000 texts, beside a peer that only encodes them."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sets import SETS, parser
from timing import seconds, timed

import ordinate

TEXTS = 3000


def operations(encoder, texts):
    """The floating-point operations in the matrix products of one pass."""
    width, layers = encoder.facts.width, encoder.facts.layers
    tokens = np.array([len(each) for each in encoder.tokenizer.encode_batch(texts)]).clip(max=512)
    return layers * float((24 * width**2 * tokens + 4 * width * tokens**2).sum()), tokens.mean()


def peak():
    import torch

    matrix = torch.randn(2048, 2048, dtype=torch.bfloat16)
    return 2 * 2048**3 / min(seconds(torch.matmul, matrix, matrix) for _ in range(20))


def main():
    from sentence_transformers import SentenceTransformer

    arguments = parser(__doc__)
    arguments.add_argument("--set", default="asap-sas", choices=["asap-sas", "quest"])
    arguments.add_argument(
        "--openvino", help="the Python of an environment with sentence-transformers[openvino]"
    )
    given = arguments.parse_args()
    each, folder = SETS[given.set], Path(tempfile.mkdtemp())
    column = each.options["text"][-1]
    table = pl.read_csv(given.data / each.file).sample(TEXTS + 1000, seed=0, shuffle=True)
    run = ordinate.fit(
        table[TEXTS:],
        text=column,
        targets=each.options["targets"],
        preset="fast",
        out=folder / "run",
    )
    table[:TEXTS].select(column).write_csv(folder / "new.csv")
    table[:1].select(column).write_csv(folder / "one.csv")
    ours = min(timed("predict", run.path, folder / "new.csv")[0] for _ in range(2))
    texts, ((name, encoder),) = (
        table[:TEXTS][column].to_list(),
        run.model._runtime.saved.encoders.items(),
    )
    work, tokens = operations(encoder, texts)
    print(
        f"ordinate predict: {ours:.1f} s for texts of {tokens:.0f} tokens, "
        f"{work / ours / 1e9:.0f} GFLOP/s of {peak() / 1e9:.0f}"
    )
    for label, words in {
        "one row": ["predict", run.path, folder / "one.csv"],
        "--help": ["--help"],
    }.items():
        print(f"{label}: {np.median([timed(*words)[0] for _ in range(5)]):.2f} s", flush=True)
    for label, dtype, batch in (
        ("defaults", "float32", 32),
        ("bf16", "bfloat16", 32),
        ("bf16, batches of 8", "bfloat16", 8),
    ):
        peer = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": dtype})
        theirs = seconds(peer.encode, texts, batch_size=batch)
        print(
            f"sentence-transformers, {label}: {theirs:.1f} s, {theirs / ours:.2f} times", flush=True
        )
    if given.openvino:
        code = (
            "import sys, time, polars; sys.modules['openvino_telemetry'] = None\n"
            "from sentence_transformers import SentenceTransformer\n"
            f"model = SentenceTransformer({name!r}, device='cpu', backend='openvino', "
            f"model_kwargs={{'export': True}})\n"
            f"texts = polars.read_csv({str(folder / 'new.csv')!r}).to_series().to_list()\n"
            "for batch in 32, 8: start = time.time(); model.encode(texts, batch_size=batch); "
            "print(time.time() - start)"
        )
        theirs = min(map(float, subprocess.check_output([given.openvino, "-c", code]).split()))
        print(f"sentence-transformers, OpenVINO: {theirs:.1f} s, {theirs / ours:.2f} times")


if __name__ == "__main__":
    main()
