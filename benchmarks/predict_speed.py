"""A whole `ordinate predict`, beside peers that only encode the same texts with the same encoder.

The peers have loaded their models before they are timed.
"""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnxruntime
import polars as pl
from huggingface_hub import hf_hub_download
from sets import SETS, DataSet, parser
from timing import seconds, timed

import ordinate
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.threads import cores

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
IN_INT8 = "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"
"""The same encoder, as ONNX Runtime's own tool quantises it."""

TEXTS = {"asap-sas": 3000, "ellipse": 400}
RATED = 200
COMPARED = 100
TURNS = 3
ON_OPENVINO = """
import sys, time, polars
sys.modules["openvino_telemetry"] = None
from sentence_transformers import SentenceTransformer

model = SentenceTransformer(sys.argv[1], backend="openvino", model_kwargs={"export": True})
model.max_seq_length = 512
texts = polars.read_csv(sys.argv[2]).to_series().to_list()
for batch in 32, 8:
    start = time.time()
    model.encode(texts, batch_size=batch)
    print(time.time() - start)
"""


def in_int8(encoder):
    """Gives each text's mean top vector. It is quickest with a text for each call and core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(*IN_INT8), options)

    def mean(tokens):
        ids = np.int64(tokens.ids[None])
        inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        return session.run(None, inputs)[0][0].mean(axis=0)

    def encode(texts):
        with ThreadPoolExecutor(cores()) as pool:
            return np.array(list(pool.map(mean, windows(encoder, texts))))

    return encode


def in_one_window(encoder, texts, tokens=512):
    """The start of each. Ordinate would read the rest too, and the peers would not."""
    encoded = encoder.tokenizer.encode_batch(texts, add_special_tokens=False)
    ends = (max((end for _, end in each.offsets[: tokens - 2]), default=0) for each in encoded)
    return [text[:end] for text, end in zip(texts, ends, strict=True)]


def windows(encoder, texts):
    encoded = encoder.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    return [encoder.template.wrap([each.ids]) for each in encoded]


def top_means(encoder, texts):
    backend = FrozenEncoder(encoder, "cpu").lower_layers(encoder.facts.layers)
    means = np.empty((len(texts), encoder.facts.width))
    for places, batch in backend.run(windows(encoder, texts)):
        means[places] = batch[:, 0].mean(axis=1)
    return means


def error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted - wanted.mean(axis=0))


def backend(name):
    return patch.dict(os.environ, ORDINATE_BACKEND=name)


def in_turns(ours, rivals):
    """Our median seconds, and each rival's against ours in each turn.

    A machine's speed drifts, so ours is timed in the middle of every turn.
    """
    middle = len(rivals) // 2
    work = [*rivals[:middle], ours, *rivals[middle:]]
    times = np.array([[each() for each in work] for _ in range(TURNS)]).T
    return np.median(times[middle]), np.delete(times, middle, axis=0) / times[middle]


def by_release(python, rated, options, folder):
    """Gives the seconds that another Ordinate takes to predict, with a model that it fitted."""
    rated.write_csv(folder / "rated.csv")
    flags = *DataSet("", options).flags(), "--preset", "fast", "--encoder", ENCODER
    run = partial(timed, python=python)
    run("fit", folder / "rated.csv", *flags, "--out", folder / "released")
    return lambda: run("predict", folder / "released", folder / "new.csv")[0]


def measure(data, name, openvino, released, folder):
    from sentence_transformers import SentenceTransformer

    each, count = SETS[name], TEXTS[name]
    table = pl.read_csv(data / each.file).sample(count + RATED, seed=0, shuffle=True)
    options = {key: each.options[key] for key in ("text", "targets")}
    run = ordinate.fit(table[count:], preset="fast", encoder=ENCODER, out=folder / "run", **options)
    (encoder,) = run.model._runtime.saved.encoders.values()
    [column] = options["text"]
    new = pl.DataFrame({column: in_one_window(encoder, table[:count][column].to_list())})
    new.write_csv(folder / "new.csv")
    new[:1].write_csv(folder / "one.csv")
    texts = new.to_series().to_list()

    def predict(kind):
        with backend(kind):
            out = folder / f"{kind or 'int8'}.csv"
            return timed("predict", run.path, folder / "new.csv", "--out", out)[0]

    def on_openvino():
        words = [openvino, "-c", ON_OPENVINO, ENCODER, folder / "new.csv"]
        return min(map(float, subprocess.check_output(words).split()))

    quantised = in_int8(encoder)
    peer = SentenceTransformer(ENCODER, device="cpu")
    peer.max_seq_length = 512
    rivals = {
        "ONNX Runtime in int8": partial(seconds, quantised, texts),
        "the same command in float32": partial(predict, "float"),
        "sentence-transformers": partial(seconds, peer.encode, texts),
    }
    if openvino:
        rivals["the same on OpenVINO"] = on_openvino
    if released:
        rivals["Ordinate 0.1.0"] = by_release(released, table[count:], options, folder)
    ours, ratios = in_turns(partial(predict, ""), list(rivals.values()))
    one = np.median([timed("predict", run.path, folder / "one.csv")[0] for _ in range(5)])
    print(f"{name}: ordinate predict {ours:.1f} s, and one row {one:.2f} s")
    for label, own in zip(rivals, ratios, strict=True):
        print(f"  {label}: {np.median(own):.2f} times ({min(own):.2f} to {max(own):.2f})")
    with backend("float"):
        exact = top_means(encoder, texts[:COMPARED])
    own = error(top_means(encoder, texts[:COMPARED]), exact)
    theirs = error(quantised(texts[:COMPARED]), exact)
    print(f"  error in the vectors: {own:.3f}, and ONNX Runtime's {theirs:.3f}")
    estimates = [pl.read_csv(folder / f).select("^.*_raw$") for f in ("int8.csv", "float.csv")]
    apart = np.abs(np.subtract(*estimates)) / table.select(run.model.targets).std().to_numpy()
    print(
        f"  estimates in float32 differ by {apart.mean():.3f} deviations, at most {apart.max():.3f}"
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=list(TEXTS), choices=TEXTS)
    arguments.add_argument(
        "--openvino", help="the Python of an environment with sentence-transformers[openvino]"
    )
    arguments.add_argument("--released", help="the Python of an environment with Ordinate 0.1.0")
    given = arguments.parse_args()
    for name in given.sets:
        with tempfile.TemporaryDirectory() as folder:
            measure(given.data, name, given.openvino, given.released, Path(folder))


if __name__ == "__main__":
    main()
