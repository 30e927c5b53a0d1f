"""Learning from pairs: accuracy, symmetry and noise; and how often a ranking's intervals hold."""

import logging
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from sets import parser

import ordinate

OTHER_SIDE = {"a": "b", "b": "a"}
ARGUMENTS = {"pair": "a,b", "targets": "winner", "group": "topic"}
PANDALM = {"pair": "a,b", "targets": "winner=winner_*", "text": "prompt"}


def fit(table, **options):
    with tempfile.TemporaryDirectory() as out:
        return ordinate.fit(table, out=out, preset="fast", **options).metrics


def swapped(table):
    other_side = pl.col("^.*winner.*$").replace(OTHER_SIDE)
    return table.with_columns(other_side, a="b", b="a")


def accuracy(data, folder):
    arguments = pl.read_csv(data / "arguments/pairs.csv.gz")
    pandalm = pl.read_csv(data / "pandalm/pairs.csv")
    cases = {
        "arguments": (arguments, ARGUMENTS),
        "pandalm": (pandalm, PANDALM),
        "pandalm with GPT-3.5": (pandalm, PANDALM | {"feature": "gpt35_winner"}),
    }
    for name, (table, options) in cases.items():
        run = ordinate.fit(table, out=folder / name, preset="fast", **options)
        one, other = (run.predict(each, interval=0.9) for each in (table, swapped(table)))
        gap = (one["winner_raw"] + other["winner_raw"] - 1).abs().max()
        mirrors = one["winner"].replace(OTHER_SIDE).equals(other["winner"])
        low, high = run.metrics["interval"]
        print(
            f"{name}: {run.metrics['score']:.3f} ({low:.3f} to {high:.3f}), the longer wins "
            f"{run.metrics['baseline']:.3f}. Swapped, chances differ by {gap:.0e}, and "
            f"{'all' if mirrors else 'NOT all'} verdicts mirror.",
            flush=True,
        )
    judge = ordinate.evaluate(pandalm, prediction="gpt35_winner", **PANDALM)
    print(f"GPT-3.5 alone, where it has a verdict: {judge['score']:.3f}")


def noise(data, _):
    """Each text gets a random merit, so a text that two folds shared would raise the score."""
    arguments = pl.read_csv(data / "arguments/pairs.csv.gz")
    cases = {
        "pandalm": (pl.read_csv(data / "pandalm/pairs.csv").fill_null(""), {"text": "prompt"}),
        "arguments": (arguments, {}),
        "one topic": (arguments.filter(topic=arguments["topic"][0]), {}),
    }
    for name, (table, options) in cases.items():
        scores = []
        for seed in range(3 if len(table) > 5000 else 8):
            first_wins = pl.col("a").hash(seed) > pl.col("b").hash(seed)
            winner = pl.when(first_wins).then(pl.lit("a")).otherwise(pl.lit("b"))
            judged = table.with_columns(winner=winner)
            scores.append(fit(judged, pair="a,b", targets="winner", **options)["score"])
        print(f"{name}: mean {np.mean(scores):.3f}, of {np.round(scores, 2)}", flush=True)


def tournament(random, truth, pairs, per_prompt, ties):
    """A prompt's pairs share its answers, each as much better or worse as Bradley-Terry expects."""
    prompt = np.arange(pairs) // per_prompt
    sides = random.choice(list(combinations(range(len(truth)), 2)), pairs)
    merit = truth + random.gumbel(size=(prompt.max() + 1, len(truth)))
    first, second = merit[prompt, sides.T]
    winner = np.where(first > second, "a", "b")
    # Ties take alike from both sides' wins, so that the expected share of each stays.
    chance = expit(truth[sides[:, 0]] - truth[sides[:, 1]])
    own = np.where(winner == "a", chance, 1 - chance)
    winner = np.where(random.random(pairs) < ties * chance * (1 - chance) / own, "tie", winner)
    columns = {"x": sides[:, 0], "y": sides[:, 1], "prompt": prompt, "winner": winner}
    return pl.DataFrame(columns).with_row_index("id")


def coverage(*_):
    cases = {
        "5 systems, 100 pairs": (5, 1, 100, 1, 0, None),
        "5 systems, 1,000 pairs, ties": (5, 1, 1000, 1, 0.6, None),
        "5 systems far apart, 100 pairs": (5, 3, 100, 1, 0, None),
        "20 systems, 600 pairs": (20, 1, 600, 1, 0.3, None),
        "5 systems, 30 prompts of 10 pairs": (5, 1, 300, 10, 0.3, None),
        "a biased judge, and 150 of 2,000 by people": (5, 1, 2000, 1, 0.3, 150),
    }
    for name, (systems, reach, pairs, per_prompt, ties, rated) in cases.items():
        truth = np.linspace(-reach, reach, systems)
        held, leads = [], []
        for seed in range(300):
            random = np.random.default_rng(seed)
            table = tournament(random, truth, pairs, per_prompt, ties)
            options = {"by": "x,y", "targets": "winner", "group": "prompt"}
            if rated:
                options |= {"truth": table.sample(rated, seed=seed), "id": "id"}
                errs = pl.Series(random.random(pairs) < 0.25)
                table = table.with_columns(
                    winner=pl.when(errs).then(pl.lit("a")).otherwise("winner")
                )
            ranking = ordinate.summarise(table, **options)["targets"]["winner"]
            for system, each in ranking["systems"].items():
                held.append(each["interval"][0] <= truth[int(system)] <= each["interval"][1])
            for each in ranking["differences"]:
                lead = truth[int(each["first"])] - truth[int(each["second"])]
                leads.append(each["interval"][0] <= lead <= each["interval"][1])
        print(
            f"{name}: {np.mean(held):.1%} of strengths, {np.mean(leads):.1%} of leads", flush=True
        )


if __name__ == "__main__":
    command = parser(__doc__)
    command.add_argument("what", choices=["accuracy", "noise", "coverage"])
    given = command.parse_args()
    logging.getLogger("ordinate").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        globals()[given.what](given.data, Path(scratch))
