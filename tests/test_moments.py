"""One model for every moment of a course, and cohorts that only earlier ones may teach."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import FLAGS, START, course

import ordinate
from ordinate import OrdinateError
from ordinate.dataset.dataset import load_dataset
from ordinate.settings.requests import Request

TABLE, LOG = course()
TABLE = TABLE.drop("at").with_columns(began=START, half=pl.row_index() % 2)
EVERY = FLAGS | {"as_of": None, "start": "began", "every": "5d", "until": "27d", "id": "who"}
DAYS = [5, 10, 15, 20, 25]
QUICK = "{kind = 'trees', most_trees = 60, rate = 0.2}"


def dataset(table=TABLE, log=LOG, **options):
    return load_dataset(table, log, Request.of(**EVERY | options))


def recipe(folder, *members):
    (folder / "recipe.toml").write_text(f"folds = 2\nmembers = [{', '.join(members)}]")
    return folder / "recipe.toml"


def on(day, run, log=LOG, table=TABLE, **options):
    return run.predict(table, events=log, as_of=START + timedelta(day), **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weekly")
    members = recipe(folder, QUICK, "{kind = 'history', epochs = 1, folds = 1}")
    options = EVERY | {"subgroup": "half", "cut": 3}
    return ordinate.fit(TABLE, events=LOG, out=folder / "run", recipe=members, **options)


def test_each_moment_has_its_figures_and_a_person_counts_once(run):
    metrics, grade = run.metrics, run.metrics["targets"]["grade"]
    assert list(metrics["moments"]) == list(grade["moments"]) == [f"{day}d" for day in DAYS]
    aucs = [each["auc"] for each in metrics["moments"].values()]
    assert aucs[0] + 0.03 < aucs[-1] > 0.95
    assert metrics["score"] == pytest.approx(
        np.mean([m["score"] for m in grade["moments"].values()])
    )
    assert {metrics["n"], metrics["rows"], grade["moments"]["5d"]["n"]} == {len(TABLE)}
    assert grade["subgroups"]["half"]["0"]["n"] == len(TABLE) / 2
    assert run.oof.columns[:3] == ["who", "moment", "fold"]
    assert run.oof.group_by("who").agg(pl.col("fold").n_unique())["fold"].max() == 1
    assert pl.read_csv(run.path / "review.csv")["who"].is_unique().all()
    assert "by the time since the start" in str(run)
    assert "As the course goes on" in (run.path / "report.html").read_text()


def test_every_moments_history_is_that_of_a_plain_count_and_all_share_their_events():
    histories = dataset().inputs.histories
    for place, day in enumerate(DAYS):
        past = LOG.filter(pl.col("when") < START + timedelta(day))
        counts = TABLE.join(past.group_by("who").len(), "who", "left", maintain_order="left")
        assert (
            histories.lengths[place :: len(DAYS)].tolist() == counts["len"].fill_null(0).to_list()
        )
    assert len(histories.events) == len(past)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([*DAYS, 2, 12.5]))
def test_nothing_from_any_moment_on_changes_its_prediction(run, seed, day):
    is_past = pl.col("when") < START + timedelta(day)
    future = LOG.remove(is_past).with_columns(what=pl.lit("new"), mark=pl.lit(float(seed)))
    at_the_moment = LOG.sample(200, seed=seed).with_columns(when=START + timedelta(day))
    log = pl.concat([LOG.filter(is_past), future, at_the_moment])
    log = log.sample(fraction=1, shuffle=True, seed=seed)
    assert on(day, run, log, probabilities=True).equals(on(day, run, probabilities=True))


def test_a_persons_later_events_change_none_of_their_earlier_estimates_in_a_fit(tmp_path):
    def estimates(log, name):
        members = recipe(tmp_path, QUICK)
        options = EVERY | {"fold": "half", "metric": "rmse"}
        oof = ordinate.fit(TABLE, events=log, out=tmp_path / name, recipe=members, **options).oof
        return oof.filter(who="p0")["grade_raw"].to_numpy()

    is_later = (pl.col("who") == "p0") & (pl.col("when") >= START + timedelta(10))
    changed = LOG.with_columns(mark=pl.when(is_later).then(pl.lit(1.0)).otherwise("mark"))
    moved = abs(estimates(LOG, "a") - estimates(changed, "b"))
    # Only the blend, which the other fold's scores set, may feel it.
    assert moved[:2].max() < 0.1 < 1 < moved[-1]


def test_next_years_course_is_rated_alike_and_a_wrong_start_is_flagged(run):
    later = LOG.with_columns(pl.col("when") + timedelta(365))
    table = TABLE.drop("began")
    rated = on(365 + 15, run, later, table, start=START + timedelta(365))
    assert rated.equals(on(15, run))
    assert rated["flags"].str.contains("unfamiliar").mean() < 0.1
    assert on(365 + 15, run, later)["flags"].str.contains("unfamiliar").all()


def test_a_day_between_two_moments_is_familiar(run):
    flagged = [on(day, run)["flags"].str.contains("unfamiliar").mean() for day in (7, 8, 13)]
    assert max(flagged) < 0.1


def test_an_old_export_is_pointed_out(run, caplog):
    on(20, run)
    assert "look absent" not in caplog.text
    on(20, run, LOG.filter(pl.col("when") < START + timedelta(13)))
    assert "nothing from the last 7 days of the 120 entities" in caplog.text


def test_figures_are_also_given_without_those_who_never_came(quick_fit):
    absent = TABLE[:60].with_columns(who="not " + pl.col("who"), grade=pl.lit(1, pl.Int64))
    table = pl.concat([TABLE.with_columns(pl.col("grade").shuffle(0)), absent])
    run = quick_fit(table, events=LOG, **FLAGS | {"as_of": "2024-03-21", "folds": 2})
    grade = run.metrics["targets"]["grade"]
    assert (grade["n"], grade["with_history"]["n"]) == (180, 120)
    assert grade["with_history"]["auc"] < 0.62 < 0.7 < grade["auc"]
    assert "60 rows have no events" in str(run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": START}, "Say which with `as_of`"),
        ({"as_of": "2024-03-09"}, "when these rows' course began"),
        ({"as_of": "2024-03-09", "start": "2024-04-01"}, "later than the row's moment"),
        ({"as_of": "end", "start": START}, "would hide"),
    ],
)
def test_a_prediction_needs_a_start_and_a_moment(run, options, message):
    with pytest.raises(OrdinateError, match=message):
        run.predict(TABLE.drop("began"), events=LOG, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"until": None}, "Add `until`"),
        ({"every": "7"}, "no length of time"),
        ({"every": "1m"}, "months or minutes"),
        ({"every": "5 weeks"}, "no moment"),
        ({"every": "1h"}, "over the limit of 200"),
        ({"as_of": "began"}, "both set the moments"),
        ({"start": "begun"}, 'Did you mean "began"'),
        ({"task": "half"}, "one scale"),
        ({"log": LOG.with_columns(pl.col("when").dt.date()), "every": "36h"}, "whole days"),
    ],
)
def test_a_wrong_schedule_is_refused(options, message):
    with pytest.raises(OrdinateError, match=message):
        dataset(**options)


def test_a_week_stays_a_week_where_the_clocks_change():
    """An hour too many would let in a day that has only its date."""
    log = LOG.with_columns(pl.col("when").dt.date() + timedelta(15))
    spring = {"start": datetime(2024, 3, 16), "every": timedelta(5), "log": log}
    in_paris = dataset(time_zone="Europe/Paris", **spring).inputs.histories
    assert np.array_equal(in_paris.lengths, dataset(**spring).inputs.histories.lengths)


def years(count=3, people=60):
    """Each year's items have ids of their own. The weak keep to the first few."""
    tables, logs = [], []
    for year in range(count):
        table, log = course(people, seed=year)
        log = log.join(table.select("who", "grade"), "who", maintain_order="left")
        item = pl.format("{}-{}", year, pl.row_index() % (2 * pl.col("grade")))
        who = pl.format("{}-{}", year, "who")
        tables.append(table.with_columns(who=who, year=2020 + year))
        logs.append(log.with_columns(who=who, item=item).drop("grade"))
    return pl.concat(tables), pl.concat(logs)


def test_a_cohort_is_rated_by_earlier_ones_alone(tmp_path):
    table, log = years()
    members = recipe(tmp_path, QUICK, "{kind = 'history', epochs = 1, folds = 1}")

    def fit(table, name):
        options = FLAGS | {"forward": "year", "levels": "1..4", "recipe": members}
        return ordinate.fit(table, events=log, out=tmp_path / name, **options)

    run = fit(table, "a")
    turned = pl.when(pl.col("year") == 2022).then(5 - pl.col("grade")).otherwise("grade")
    assert fit(table.with_columns(grade=turned), "b").oof.equals(run.oof)
    assert run.oof["grade"].is_null().equals(table["year"] == 2020)
    assert (run.metrics["holds_for"], run.metrics["n"]) == ("a later cohort", 120)
    assert run.model.recipe.members[1].shipped == [None]


def test_next_years_item_ids_do_not_spoil_a_model(tmp_path):
    table, log = years(2, 120)
    old, new = table.partition_by("year")
    options = FLAGS | {"event": ["item", "what", "mark"], "recipe": recipe(tmp_path, QUICK)}
    run = ordinate.fit(old, events=log, out=tmp_path / "run", **options)
    assert ordinate.evaluate(run.predict(new, events=log), new, targets="grade")["score"] > 0.85


def test_texts_go_forward_too(quick_fit, simulate):
    table = simulate(120).with_columns(term=pl.Series(["Q1 2024", "Q4 2023", "Q2 2024"] * 40))
    options = {"text": "answer", "targets": "quality", "forward": "term", "feature": "term"}
    run = quick_fit(table, **options)
    assert run.oof["quality"].is_null().equals(table["term"] == "Q4 2023")
    assert run.metrics["score"] > 0.5
    assert run.model.columns == ["answer"]
    assert run.metrics["flags"]["uncertain"]["rows"] <= 8
    with pytest.raises(OrdinateError, match="same `forward`"):
        ordinate.compare(run, quick_fit(table, text="answer", targets="quality", folds=2))


def cohorts(values, **options):
    table = TABLE.with_columns(term=pl.Series(values).gather(np.arange(len(TABLE)) % len(values)))
    options = {"targets": "grade", "feature": "half", "forward": "term"} | options
    return load_dataset(table, None, Request.of(**options)).split.names.to_list()


@pytest.mark.parametrize(
    "values",
    [
        ["9", "10", "11"],
        ["Year 9", "Year 10", "year 11"],
        ["Spring 2023", "Autumn 2024"],
        ["11/2023", "02/2024"],
        ["2022/23", "2023/24"],
        ["9.2023", "1.2024"],
        ["2013 Term 2", "2014 Term 1"],
        ["20/01/2024", "05/02/2024"],
        ["3 Oct 2023", "1 Feb 2024", "9 Apr 2024"],
    ],
)
def test_cohorts_are_put_in_the_order_of_time(values):
    assert cohorts(values[::-1])[4:] == values[1:]


def test_an_unclear_order_is_asked_for_or_read_from_the_log():
    terms = ["Spring 2024", "Autumn 2024"]
    codes = ["0923", "0124"], ["2013.2", "2013.10"], ["BIO101 2013", "BIO201 2013"]
    for unclear in (terms, *codes, ["12/23", "01/24"], ["old", "new"]):
        with pytest.raises(OrdinateError, match="unclear in which order"):
            cohorts(unclear)
    assert cohorts(terms, forward="term=spring 2024,autumn 2024")[4:] == terms[1:]
    began = pl.col("began") + pl.duration(days=pl.col("half"))
    table = TABLE.with_columns(began=began, term=pl.Series(["B", "A", "C", "A"] * 30))
    assert dataset(table, forward="term").split.names[3:].to_list() == ["B + C (part 4)", "A"]
    table = table.with_columns(term=2 - pl.col("half"))
    assert dataset(table, forward="term").split.names[-1] == "1"


def test_a_persons_earlier_term_teaches_their_later_one_unless_they_are_a_group():
    twice = pl.concat([TABLE, TABLE.with_columns(pl.col("began") + timedelta(1))])
    options = {"forward": "began", "id": None}
    split = dataset(twice, **options).split
    assert np.array_equal(split.training[-1], ~split.scored)
    with pytest.raises(OrdinateError, match="with a later cohort"):
        dataset(twice, group="who", **options)
