"""Small simulated logs."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2024, 3, 1)
AS_OF = START + timedelta(days=20)
FLAGS = {
    "targets": "grade",
    "entity": "who",
    "time": "when",
    "event": ["what", "mark"],
    "as_of": "at",
}


def course(people=120, seed=0):
    """Grades from 1 to 4 follow the marks. The log runs on past each person's moment."""
    random = np.random.default_rng(seed)
    grade = random.integers(1, 5, people)
    who = np.repeat(np.arange(people), random.integers(10, 40, people))
    what = random.choice(["video", "forum", "quiz"], len(who))
    mark = np.where(what == "quiz", 20 * grade[who] + random.normal(0, 6, len(who)), np.nan)
    hours = random.integers(0, 30 * 24, len(who)).tolist()
    log = pl.DataFrame(
        {
            "who": [f"p{each}" for each in who],
            "when": [START + timedelta(hours=each) for each in hours],
            "what": what,
            "mark": pl.Series(mark.round(1), nan_to_null=True),
        }
    )
    return pl.DataFrame(
        {"who": [f"p{each}" for each in range(people)], "at": AS_OF, "grade": grade}
    ), log


def ordered(people=400, seed=0):
    """Everyone has the same events at the same times. The grade is how often read precedes try."""
    random = np.random.default_rng(seed)
    grade, rows = random.integers(0, 4, people), []
    for person, level in enumerate(grade):
        for day, read_first in enumerate(random.permutation(9) < 3 * level):
            others = list(random.choice(["video", "forum"], 4))
            place = random.integers(5)
            others[place:place] = ["read", "try"] if read_first else ["try", "read"]
            rows += [
                (person, START + timedelta(day, 60 * step), str(w)) for step, w in enumerate(others)
            ]
        # Both end every history in a random order, so that their recency says nothing.
        ending = enumerate(random.permutation(["read", "try"]))
        rows += [(person, START + timedelta(10 + step), str(what)) for step, what in ending]
    log = pl.DataFrame(rows, ["who", "when", "what"], orient="row")
    return pl.DataFrame({"who": range(people), "at": AS_OF, "grade": grade}), log
