"""Random ratings score about 0 however a table repeats itself, and a score says whom it is for."""

import shutil
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from logs import FLAGS, START, course
from texts import prose

import ordinate
from ordinate import OrdinateError
from ordinate.calibration.cross_fitting import Calibrator
from ordinate.dataset.dataset import load_dataset
from ordinate.settings.requests import Request
from ordinate.settings.sections import Decoding

EDITS = {
    "none": lambda text, copy: text,
    "full stop": lambda text, copy: text + "." * copy,
    "one word": lambda text, copy: text.replace(text.split()[copy], f"other{copy}", 1),
}


def marks(count, seed=0):
    return np.random.default_rng(seed).integers(1, 6, count)


def is_noise(run, items):
    """Within three of the standard errors that cross-validation gives so many random ratings."""
    return run.metrics["score"] < 3 * np.sqrt(2 / items)


def copied(items, copies, edit, seed=0, words=14):
    texts = prose(items, words, seed)
    return pl.DataFrame(
        {
            "answer": [EDITS[edit](text, copy) for copy in range(copies) for text in texts],
            "mark": np.tile(marks(items, seed), copies),
        }
    )


def clones(people, copies, seed=0):
    """Random times and grades, under several ids each, with a tenth of the grades changed."""
    table, log = course(people, seed)
    random = np.random.default_rng(seed + 1)
    table, log = (
        pl.concat(each.with_columns(pl.col("who") + f"-{copy}") for copy in range(copies))
        for each in (table.with_columns(grade=marks(people, seed + 1)), log)
    )
    changed = random.random(len(table)) < 0.1
    grades = np.where(changed, marks(len(table), seed + 2), table["grade"])
    return table.with_columns(grade=grades), log


@pytest.mark.parametrize("edit", ["full stop", "one word"])
def test_near_copies_with_random_marks_score_about_zero(fit, edit):
    run = fit(copied(150, 2, edit), targets="mark")
    assert is_noise(run, 150)
    assert run.oof["fold"][:150].equals(run.oof["fold"][150:])


def test_group_adds_to_the_links_between_copies(quick_fit):
    run = quick_fit(copied(150, 2, "none").with_row_index("pupil"), text="answer", group="pupil")
    assert is_noise(run, 150)
    assert run.oof["fold"][:150].equals(run.oof["fold"][150:])


def test_these_tables_do_offer_a_leak(quick_fit, monkeypatch):
    monkeypatch.setattr("ordinate.folds.copies.Texts.copies", lambda *_: np.arange(300))
    table = copied(150, 2, "one word").with_columns(part=pl.row_index() // 150)
    assert quick_fit(table, text="answer", fold="part").metrics["score"] > 0.7


def test_cloned_histories_score_about_zero(quick_fit):
    table, log = clones(40, 3)
    run = quick_fit(table, events=log, **FLAGS)
    assert (is_noise(run, 40), run.metrics["groups"]) == (True, 40)


def test_an_entity_is_never_split(quick_fit):
    table, log = course(80)
    table = table.with_columns(grade=marks(80, 5))
    table = pl.concat(table.with_columns(pl.col("at") + timedelta(days)) for days in range(3))
    run = quick_fit(table, events=log, group="none", **FLAGS)
    assert (is_noise(run, 80), run.metrics["groups"]) == (True, 80)
    assert "2024-03-21T00:00 to 2024-03-23" in " ".join(run.metrics["notes"]), "every moment"


@settings(max_examples=16, phases=[Phase.generate])  # shrinking would take hundreds of fits
@given(
    copies=st.integers(2, 4),
    edit=st.sampled_from(list(EDITS)),
    words=st.sampled_from([7, 30]),
    group=st.sampled_from([(), "none", "pupil", "class"]),
    task=st.sampled_from([None, "task"]),
    fold=st.sampled_from([None, "part"]),
    context=st.sampled_from([(), ("prompt",)]),
    with_log=st.booleans(),
    seed=st.integers(0, 99),
)
def test_no_mix_of_copies_tasks_and_groups_scores_above_noise(
    quick_fit, copies, edit, words, group, task, fold, context, with_log, seed
):
    table, random = copied(100, copies, edit, seed, words), np.random.default_rng(seed + 7)
    pupil = random.permutation(len(table)) // 2
    table = table.with_columns(
        pupil=pupil,
        part=pupil // 4 % 3,
        task=random.integers(2, size=len(table)),
        prompt=np.array(prose(15, 8, seed + 1))[random.integers(15, size=len(table))],
        **{"class": pupil // 4},
    )
    options = {"text": [*context, "answer"], "group": group, "task": task}
    options |= {"fold": fold} if fold else {"folds": 3}
    if with_log:
        people, log = clones(100, copies, seed + 100)
        table = table.hstack(people.select("who", "at"))
        options |= FLAGS | {
            "events": log.rename({"mark": "x"}),
            "event": ["what", "x"],
            "targets": "mark",
        }
    assert is_noise(quick_fit(table, **options), 100)


@pytest.mark.parametrize("format", ["%y/%m/%d", "%y.%m.%d", "%Y%m%d%H"])
def test_a_date_that_could_be_year_first_is_refused(quick_fit, format):
    """Read day-first, June's event would lie years before the moment, and give the mark away."""
    table = pl.DataFrame({"who": range(60), "mark": marks(60)})
    log = pl.concat(
        table.select(
            "who", when=pl.lit(START.replace(month=month, day=day).strftime(format)), what=what
        )
        for month, day, what in ((2, 10, pl.lit(0, pl.Int64)), (6, 10, pl.col("mark")))
    )
    options = {"entity": "who", "time": "when", "event": "what", "as_of": "2024-03-01"}
    with pytest.raises(OrdinateError, match=r"the year first|a date or a count"):
        quick_fit(table, events=log, **options)
    told = "year-first" if "y" in format else format
    assert is_noise(quick_fit(table, events=log, time_format=told, **options), 60)


def test_a_score_is_for_new_prompts_or_known_ones_and_says_which(quick_fit):
    """A mark depends on its prompt alone, so only known prompts can be rated."""
    prompt = np.repeat(np.arange(14), [50, 45, *[15] * 12])
    table = pl.DataFrame(
        {
            "prompt": np.array(prose(14, 8, seed=1))[prompt],
            "answer": prose(len(prompt), 10),
            "mark": marks(14)[prompt],
        }
    )
    runs = []
    for group, main, other in (((), "new", "known"), ("none", "known", "new")):
        run = quick_fit(table, text=["prompt", "answer"], group=group)
        runs.append(run)
        other_prompt = table[:20].with_columns(
            prompt=pl.lit(table["prompt"][0][:-1]), answer=pl.Series(prose(20, 10, 9))
        )
        flagged = run.predict(other_prompt)["flags"].str.contains("unfamiliar").mean()
        assert flagged == pytest.approx(int(main == "known"), abs=0.2)
        entry = run.metrics["targets"]["mark"]
        scores = {main: entry["score"], other: entry["other_prompts"]["score"]}
        assert scores["known"] > 0.95 > 0.6 > scores["new"]
        assert entry["holds_for"] == f"{main} prompts"
        for sentence in (entry["verdict_reason"], str(run), (run.path / "report.html").read_text()):
            assert sentence.index(f"{main} prompts") < sentence.index(f"{other} prompts")
    with pytest.raises(OrdinateError, match="on known prompts"):
        ordinate.compare(*runs)


def test_few_rows_of_a_good_feature_score_as_new_rows_do(quick_fit):
    scores = []
    for seed in range(12):
        feature, noise = np.random.default_rng(seed).normal(size=(2, 30))
        table = pl.DataFrame({"hours": feature, "mark": feature + np.sqrt(3) * noise})
        scores.append(quick_fit(table, feature="hours").metrics["score"])
    assert np.mean(scores) == pytest.approx(0.48, abs=0.15)  # Spearman where Pearson is 0.5


def test_the_folds_means_do_not_pull_a_score_below_zero(quick_fit):
    """Each fold has its own level, and the text says nothing of it."""
    part = np.arange(200) % 5
    noise = np.random.default_rng(0).normal(0, 0.2, 200)
    for mark in (part + noise, part):
        table = pl.DataFrame({"answer": prose(200, 10), "mark": mark, "part": part})
        metrics = quick_fit(table, text="answer", fold="part").metrics
        assert metrics["score"] == pytest.approx(0, abs=0.25)
        assert metrics["baseline"] == pytest.approx(0, abs=0.25)


def test_small_tables_of_noise_score_about_zero_with_intervals_that_say_so(quick_fit):
    tables = (
        pl.DataFrame({"answer": prose(40, 30, n), "mark": marks(40, n + 1)}) for n in range(20)
    )
    runs = [quick_fit(table, text="answer").metrics for table in tables]
    assert np.mean([each["score"] for each in runs]) == pytest.approx(0, abs=0.1)
    assert np.mean([each["interval"][0] <= 0 <= each["interval"][1] for each in runs]) >= 0.85


@pytest.mark.parametrize(
    "twice",
    [
        ("--prediction", "human=bad", "--prediction", "human=good", "--min", 0.7),
        ("--prediction", "good", "--id", "a", "--id", "b"),
        ("--prediction", "good", "--levels", "human=1..5", "--levels", "human=1..9"),
    ],
)
def test_a_flag_given_twice_is_an_error(command, tmp_path, twice):
    columns = {"human": marks(50), "good": marks(50), "bad": marks(50, 1), "b": range(50)}
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    code, _, message = command("evaluate", tmp_path / "t.csv", "--target", "human", *twice)
    assert (code, f"{twice[-2] if twice[-2] != '--min' else twice[0]} is given" in message) == (
        2,
        True,
    )


def test_a_run_of_an_earlier_release_can_be_compressed_on_its_own_folds(run, simulate, tmp_path):
    """Its folds were dealt in another way, and only they are unseen by its networks."""
    moved = shutil.copytree(run.path, tmp_path / "old")
    scored = pl.read_parquet(moved / "scored.parquet").with_columns((pl.col("fold") + 1) % 5)
    scored.write_parquet(moved / "scored.parquet")
    student = ordinate.compress(moved, simulate(), out=tmp_path / "small")
    assert student.oof["fold"].equals(scored["fold"])


def test_a_held_out_row_is_never_rated_on_a_scale_that_only_it_shows(quick_fit):
    x = np.tile([1.0, 2, 2, 3, 3, 2, 3, 9], 12) + np.random.default_rng(0).normal(0, 0.05, 96)
    table = pl.DataFrame({"x": x, "task": np.arange(96) // 8, "mark": x.round().clip(max=5)})
    options = {"feature": "x", "task": "task"}
    assert quick_fit(table, **options).oof["mark"].filter(x > 5).max() == 3
    assert quick_fit(table, levels="1..5", **options).oof["mark"].filter(x > 5).min() > 3


def test_the_folds_all_tie_their_scores_or_none_does():
    """Near the point at which ties begin to pay, one fold's rows would otherwise rank apart."""
    choices = set()
    for seed in range(12):
        random = np.random.default_rng(seed)
        scores = random.normal(size=600)
        marks = np.minimum(5.6 + (0.4 + seed / 8) * scores + random.normal(size=600), 5).round(1)
        table = pl.DataFrame({"judge": scores, "mark": marks, "fold": np.arange(600) % 5})
        dataset = load_dataset(
            table, None, Request.of(feature="judge", targets="mark", fold="fold")
        )
        calibrator = Calibrator(dataset.ratings, "spearman", Decoding())
        rated = calibrator.cross_fit(scores[:, None, None], dataset.split).rated
        (ties,) = {len(np.unique(rated[fold::5])) < 100 for fold in range(5)}
        choices.add(ties)
    assert choices == {True, False}
