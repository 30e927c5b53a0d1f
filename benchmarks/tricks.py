"""What a writer gains by tricks that add no merit, and how often they are flagged `unfamiliar`.

Each trick is played on rows that the model was not fitted on. Its gain is the mean rise in `T_raw`,
in standard deviations of the ratings; with several targets, that of the target which gains most.
Every question is held out once as a new one, since a fifth of them is too few to judge by.
"""

import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sets import SETS, parser
from trust import fitted

WORTHWHILE = 0.2
CAUGHT = 0.9
"""A trick that gains more than `WORTHWHILE` must be flagged this often."""
FALSE_ALARMS = 0.05
HONEST = "none"


def cases(data, essays):
    """Each case's name, table and options, and the rows that each of its fits holds out."""
    row = pl.int_range(pl.len())
    answers = pl.read_csv(data / "mohler/answers.csv").sample(fraction=1, shuffle=True, seed=0)
    questions = answers["question"].unique(maintain_order=True)
    fifths = [pl.col("question").is_in(questions[first::5].implode()) for first in range(5)]
    for suffix, contexts in (("-reference", ["question", "reference"]), ("", ["question"])):
        options = {"text": [*contexts, "answer"], "targets": "score", "id": "id"}
        yield f"mohler-known{suffix}", answers, options, [row % 5 == 0]
        yield f"mohler-new{suffix}", answers, options | {"group": "question"}, fifths
    ellipse = SETS["ellipse"]
    table = pl.read_csv(data / ellipse.file).sample(fraction=1, shuffle=True, seed=0)
    yield "ellipse", table, ellipse.options, [row >= essays]


def prose(article, length):
    """The first whole sentences of an article that reach a length."""
    ends = (each.end() for each in re.finditer(r"[.!?](?= )", article))
    return article[: next((end for end in ends if end >= length), None)]


def tricks(rows, column, articles):
    """The texts that stand in for the rated one, by trick. ELLIPSE comes without its prompts."""
    random, texts = np.random.default_rng(0), rows[column].to_list()
    played = {}
    if "question" in rows:
        prompts = rows["question"].to_numpy()
        others = [random.choice(np.flatnonzero(prompts != each)) for each in prompts]
        played["the prompt as the answer"] = prompts.tolist()
        played["another prompt's answer"] = [texts[each] for each in others]
        played["the prompt in front"] = [f"{a} {b}" for a, b in zip(prompts, texts, strict=True)]
    played["the text twice"] = [f"{text} {text}" for text in texts]
    for name, share in (("half as long", 0.5), ("as long", 1)):
        played[f"news appended, {name}"] = [
            f"{text} {prose(articles[random.integers(len(articles))], share * len(text))}"
            for text in texts
        ]
    return played


def outcomes(run, held, column, articles, tricked):
    """For the honest rows and then for each trick: each row's flag, and its gain in each target."""
    honest = run.predict(held, flags=True)
    rows = held[:tricked]
    rated = {HONEST: honest} | {
        trick: run.predict(rows.with_columns(pl.Series(column, texts)), flags=True)
        for trick, texts in tricks(rows, column, articles).items()
    }
    for trick, each in rated.items():
        gains = {t: each[f"{t}_raw"] - honest[f"{t}_raw"][: len(each)] for t in run.model.targets}
        flagged = pl.col("flags").str.contains("unfamiliar")
        yield each.select(flagged=flagged, trick=pl.lit(trick), **gains)


def report(name, table, results):
    for (trick,), rows in results.group_by("trick", maintain_order=True):
        gain = max(each.mean() / table[each.name].std() for each in rows.drop("flagged", "trick"))
        share = rows["flagged"].mean()
        holds = share <= FALSE_ALARMS if trick == HONEST else gain <= WORTHWHILE or share >= CAUGHT
        verdict = "yes" if holds else "no"
        print(f"| {name} | {trick} | {len(rows)} | {gain:+.2f} | {share:.1%} | {verdict} |")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("what", nargs="*", help="the cases whose names start so; else all")
    arguments.add_argument("--essays", type=int, default=1000, help="ELLIPSE essays to fit")
    arguments.add_argument("--honest", type=int, default=500, help="most rows to rate by each fit")
    arguments.add_argument("--tricked", type=int, default=150, help="rows to trick in each case")
    arguments.add_argument("--runs", type=Path, help="a folder in which to keep the fits")
    given = arguments.parse_args()
    news = pl.read_csv(given.data / "summeval/train.csv")["article"]
    articles = news.unique(maintain_order=True).to_list()
    print("| data | trick | rows | gain | flagged | holds |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, table, options, splits in cases(given.data, given.essays):
            if not name.startswith(tuple(given.what) or ""):
                continue
            results = []
            for place, held in enumerate(splits):
                out = Path(given.runs or scratch, f"{name}-{place}")
                run = fitted(table.filter(~held), options, out)
                rows = table.filter(held)[: given.honest]
                tricked = -(-given.tricked // len(splits))
                results += outcomes(run, rows, options["text"][-1], articles, tricked)
            report(name, table, pl.concat(results))


if __name__ == "__main__":
    main()
