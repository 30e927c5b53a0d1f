"""`ordinate serve` under 16 clients, beside plain FastAPI around sentence-transformers."""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from sets import SETS, parser
from timing import ORDINATE

import ordinate

CLIENTS, PORT = 16, 8765


def plain_wrapper():
    from fastapi import FastAPI
    from sentence_transformers import SentenceTransformer

    app, model = FastAPI(), SentenceTransformer("intfloat/e5-small-v2", device="cpu")

    @app.post("/predict")
    def predict(body: dict):
        vectors = model.encode([row["text"] for row in body["rows"]])
        return {"predictions": [{"score_raw": float(vector.sum())} for vector in vectors]}

    return app


@contextmanager
def serving(words):
    with subprocess.Popen(
        [*map(str, words), "--port", str(PORT)], cwd=Path(__file__).parent
    ) as server:
        try:
            while server.poll() is None:
                time.sleep(0.5)
                with suppress(ConnectionError):
                    ask(["Warm up."])
                    break
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def ask(texts):
    connection, scores = http.client.HTTPConnection("127.0.0.1", PORT), []
    for text in texts:
        connection.request(
            "POST",
            "/predict",
            json.dumps({"rows": [{"text": text}]}),
            {"Content-Type": "application/json"},
        )
        reply = connection.getresponse()
        assert reply.status == 200
        scores.append(json.load(reply)["predictions"][0]["score_raw"])
    return scores


def load(texts):
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        scores = np.concatenate(
            list(pool.map(ask, np.array_split(np.array(texts, object), CLIENTS)))
        )
    return scores, len(texts) / (time.perf_counter() - start)


def main():
    table = pl.read_csv(parser(__doc__).parse_args().data / SETS["asap-sas"].file)
    table = table.select(text="EssayText", score="Score1").sample(11_000, seed=0, shuffle=True)
    run, texts = (
        ordinate.fit(
            table[10_000:], text="text", targets="score", preset="fast", out=tempfile.mkdtemp()
        ),
        table["text"].to_list(),
    )
    with serving([*ORDINATE, "serve", run.path]) as server:
        rates = []
        for start in range(0, 10_000, 2000):
            scores, rate = load(texts[start : start + 2000])
            rates.append(rate)
            print(
                f"after {start + 2000:,} requests: {rate:.0f} a second, "
                f"{server.memory_info().rss / 1e6:.0f} MB",
                flush=True,
            )
        random = np.random.default_rng(0)
        for _ in range(3):
            load([random.bytes(10_000).hex() for _ in range(1667)])
            print(
                "after 1,667 more texts of 20,000 characters with no space: "
                f"{server.memory_info().rss / 1e6:.0f} MB",
                flush=True,
            )
    moved = (
        np.abs(scores[:300] - run.predict(table[8000:8300])["score_raw"].to_numpy()).max()
        / table["score"].std()
    )
    print(f"the largest difference from predict is {moved:.2%} of the ratings' standard deviation")
    with serving(
        [
            sys.executable,
            "-m",
            "uvicorn",
            "server:plain_wrapper",
            "--factory",
            "--log-level",
            "warning",
        ]
    ):
        theirs = load(texts[:600])[1]
    print(
        f"plain wrapper: {theirs:.0f} a second; Ordinate is {np.mean(rates) / theirs:.1f} times "
        "as fast"
    )


if __name__ == "__main__":
    main()
