"""What a useless text, or ten useless features, cost the default fit on rows that it never saw."""

import logging

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sets import parser
from trial import trial

HELD_OUT = 200
NOISE = [f"noise{place}" for place in range(10)]


def simulated(signal, columns, noise):
    random = np.random.default_rng(0)
    features = random.normal(size=(3000, columns))
    marks = signal(*features.T)
    marks = marks / marks.std() + random.normal(0, noise, len(marks))
    table = pl.DataFrame(features).with_columns(mark=marks)
    return table, {"feature": table.columns[:-1]}


def tables(data):
    """Each with its useful inputs, and the rating in `mark`."""
    essays = pl.read_csv(data / "ellipse/train.csv").with_columns(mark="cohesion")
    answers = pl.read_csv(data / "asap-sas/train.csv").filter(EssaySet=1)
    summaries = pl.read_csv(data / "summeval/train.csv")
    summaries = summaries.with_columns(mark=pl.mean_horizontal("^relevance_.$"))
    judge = [name for name in summaries.columns if name.startswith("gpt4o")]
    return {
        "ELLIPSE": (essays, {"text": ["full_text"]}),
        "ASAP-SAS 1": (answers.with_columns(mark="Score1"), {"text": ["EssayText"]}),
        "SummEval judge": (summaries, {"feature": judge}),
        "straight": simulated(lambda a, b, c: a + b / 2 + c / 4, 3, noise=1.5),
        "bent": simulated(lambda a, b, c: a + b**2 + abs(c), 3, noise=0.7),
    }


def score(table, inputs):
    rated, _ = trial(table[HELD_OUT:], table[:HELD_OUT], targets="mark", **inputs)
    return spearmanr(rated["mark_raw"], table["mark"][:HELD_OUT])[0]


def with_noise(table, sentences, rows, seed):
    random = np.random.default_rng(seed)
    table = table.sample(rows, shuffle=True, seed=seed)
    noise = pl.DataFrame(random.normal(size=(rows, len(NOISE))), NOISE)
    return table.hstack(noise).with_columns(sentence=sentences.sample(rows, seed=seed))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, nargs="+", default=[100, 300, 1000])
    given = arguments.parse_args()
    logging.getLogger("ordinate").setLevel(logging.ERROR)
    sentences = pl.read_parquet(given.data / "emobank/ratings.parquet")["text"]
    sentences = sentences.unique(maintain_order=True)
    for rows in given.rows:
        means = []
        for name, (whole, inputs) in tables(given.data).items():
            with_text = inputs | {"text": ["sentence", *inputs.get("text", [])]}
            with_features = inputs | {"feature": [*inputs.get("feature", []), *NOISE]}
            scores = []
            for seed in range(max(1, 600 // rows)):
                table = with_noise(whole, sentences, rows + HELD_OUT, seed)
                scores.append([score(table, each) for each in (inputs, with_text, with_features)])
            means.append(np.mean(scores, axis=0))
            report(f"{rows} rows, {name}", *means[-1])
        report(f"{rows} rows, mean", *np.mean(means, axis=0))


def report(name, plain, with_text, with_features):
    changes = f"a text {with_text - plain:+.3f}, ten features {with_features - plain:+.3f}"
    print(f"{name:26} {plain:.3f}; {changes}", flush=True)


if __name__ == "__main__":
    main()
