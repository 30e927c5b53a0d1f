"""Models of event histories, and above all that they cannot see the future."""

import shlex
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import AS_OF, FLAGS, START, course, ordered

import ordinate
from ordinate import OrdinateError, dsb
from ordinate.controls import Controls
from ordinate.dataset.dataset import load_dataset
from ordinate.demo.game import write_game_log
from ordinate.features.aggregates import aggregates, learn_aggregates
from ordinate.features.blocks import Aggregates
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.units import Unit
from ordinate.inputs.inputs import Schema
from ordinate.members.head import Head
from ordinate.members.history.kind import History
from ordinate.members.history.learner import HistoryLearner
from ordinate.members.history.packing import Packer
from ordinate.members.training_set import TrainingSet
from ordinate.metrics.agreement import agreement
from ordinate.recipe import load_recipe
from ordinate.settings.requests import Request

TABLE, LOG = course()


def dataset(table=TABLE, log=LOG, **options):
    return load_dataset(table, log, Request.of(**FLAGS | options))


def recipe(tmp_path, members):
    (tmp_path / "recipe.toml").write_text(f"folds = 3\nmembers = [{members}]")
    return tmp_path / "recipe.toml"


def test_trees_and_a_network_are_blended(event_run):
    assert [each["name"] for each in event_run.metrics["members"]] == ["trees", "history network"]
    assert event_run.metrics["interval"][0] > 0.7 > 0.3 > event_run.metrics["baseline"]


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_nothing_at_or_after_the_moment_and_no_row_order_changes_a_prediction(event_run, seed):
    random = np.random.default_rng(seed)
    past, future = LOG.filter(pl.col("when") < AS_OF), LOG.filter(pl.col("when") >= AS_OF)
    changed = future.sample(fraction=random.random(), seed=seed).with_columns(
        what=pl.lit("new kind"), mark=pl.lit(random.normal(0, 1e6))
    )
    at_the_moment = past.sample(200, seed=seed).with_columns(when=AS_OF)
    log = pl.concat([past, changed, at_the_moment]).sample(fraction=1, shuffle=True, seed=seed)
    assert event_run.predict(TABLE, events=log).equals(event_run.predict(TABLE, events=LOG))


def test_a_later_row_of_the_same_person_changes_nothing_for_an_earlier_one(event_run):
    later = TABLE.with_columns(at=AS_OF + timedelta(9))
    both = event_run.predict(pl.concat([TABLE, later]), events=LOG)["grade_raw"]
    alone = [event_run.predict(TABLE[row], events=LOG)["grade_raw"][0] for row in (0, 77)]
    assert [both[0], both[77]] == pytest.approx(alone, abs=1e-5)
    assert both[0] != both[len(TABLE)]


def test_a_fit_learns_nothing_from_the_future(event_run, tmp_path):
    past = LOG.filter(pl.col("when") < AS_OF).reverse()
    run = ordinate.fit(TABLE, events=past, out=tmp_path, recipe=event_run.path / "recipe.toml")
    assert run.oof.equals(event_run.oof)


def test_strangers_new_kinds_of_event_and_empty_logs_are_rated(event_run):
    rows = pl.DataFrame({"who": ["nobody", "p1"], "at": AS_OF})
    for log in (LOG.with_columns(what=pl.lit("new")), LOG.clear()):
        assert event_run.predict(rows, events=log)["grade_raw"].is_between(1, 4).all()


def test_as_of_end_uses_each_entitys_own_last_event(quick_fit):
    run = quick_fit(TABLE, events=LOG, **FLAGS | {"as_of": "end"})
    others = LOG.with_columns(who=pl.lit("p2"), when=pl.col("when") + timedelta(400))
    first, second = (run.predict(TABLE[1], events=log) for log in (LOG, pl.concat([LOG, others])))
    assert first.equals(second)


def test_noisy_labels_on_random_outcomes_score_about_zero(tmp_path):
    table, log = course(400)
    table = table.with_columns(pl.col("grade").shuffle(1))
    member = (
        "{kind='history', noisy_labels=true, mixup=0.4, absent='blank', epochs=6, teacher_epochs=3}"
    )
    run = ordinate.fit(
        table, events=log, out=tmp_path / "run", recipe=recipe(tmp_path, member), folds=2, **FLAGS
    )
    assert abs(run.metrics["score"]) < 0.15


def test_the_published_recipe_fits_and_predicts(tmp_path):
    published = load_recipe("dsb-history")
    brief = published.members[0].changed(
        epochs=8, teacher_epochs=1, rate=0.01, sessions=30, events=3
    )
    (tmp_path / "r.toml").write_text(published.changed(members=(brief,)).to_toml())
    run = ordinate.fit(
        TABLE, events=LOG, out=tmp_path / "run", recipe=tmp_path / "r.toml", folds=2, **FLAGS
    )
    assert ordinate.evaluate(run.predict(TABLE, events=LOG), TABLE, targets="grade")["score"] > 0.3


def test_only_the_network_sees_order(tmp_path):
    table, log = ordered(400)
    options = FLAGS | {"event": "what", "preset": "balanced"}
    run = ordinate.fit(table, events=log, out=tmp_path, folds=2, **options)
    trees, network = (each["raw"] for each in run.metrics["members"])
    assert network > 0.7 > 0.2 > trees


def test_in_a_log_of_dates_the_moments_own_day_never_counts():
    log = LOG.with_columns(pl.col("when").dt.date())
    for each in (log, log.cast({"when": pl.String})):
        at_noon = dataset(log=each, as_of=AS_OF + timedelta(hours=12)).inputs.histories
        assert at_noon.lengths.sum() == (LOG["when"] < AS_OF).sum()


def test_rows_of_one_entity_share_a_fold():
    twice = pl.concat([TABLE, TABLE.with_columns(at=START + timedelta(5))])
    assert np.array_equal(*np.split(dataset(twice).fold, 2))
    with pytest.raises(OrdinateError, match="splits a group"):
        dataset(twice.with_columns(part=pl.row_index() // len(TABLE)), fold="part")


def test_aggregates_are_those_of_a_plain_count():
    histories = dataset().inputs.histories
    figures = aggregates(histories, {}, learn_aggregates(histories))
    past = LOG.filter(pl.col("when") < AS_OF).group_by("who")
    wanted = TABLE.join(
        past.agg(
            pl.len(),
            kinds=pl.col("what").n_unique(),
            quizzes=(pl.col("what") == "quiz").sum(),
            recency=(AS_OF - pl.col("when").max()).dt.total_hours() / 24,
        ),
        "who",
        maintain_order="left",
    )
    for name in ("len", "kinds", "quizzes", "recency"):
        assert any(np.allclose(column, wanted[name]) for column in figures.T), name


@pytest.mark.parametrize(
    ("keep", "days"), [("last", [7, 8, 10, 11]), ("first", [0, 1, 2, 3]), ("ends", [0, 1, 10, 11])]
)
def test_a_long_history_keeps_the_sessions_asked_for_and_their_last_events(keep, days):
    inputs = dataset(*ordered(20), event="what").inputs
    packer = Packer(
        History(kind="history", sessions=4, events=2, keep=keep),
        inputs.schema.log,
        inputs.histories,
        {},
    )
    kept = packer.select(np.array([3]))
    minutes = (
        inputs.histories.events.time[kept.start] - inputs.histories.events.time[0]
    ) // 60_000_000
    assert minutes.tolist() == [day * 1440 + 4 * (day < 10) for day in days]
    assert kept.cut.all()


@pytest.mark.parametrize("attention", [False, True])
def test_one_weighted_blank_computes_what_the_dense_grid_does(attention):
    from dense_grid import as_grid

    member = History(
        kind="history", absent="blank", sessions=30, events=6, epochs=1, event_attention=attention
    )
    learner = HistoryLearner(member, FeatureStore(dataset().inputs, ["mark"], Toolkit({})))
    rows = np.arange(8)
    state = learner.train(TrainingSet(rows, rows[:, None] / 7, np.ones((8, 1)), rows, Controls(0)))
    network = learner.network(state).eval()
    packed = learner.batch(rows, state)
    dense = as_grid(packed)
    assert len(dense.numbers) == 8 * 30 * 6 > 4 * len(packed.numbers)
    torch.testing.assert_close(network(packed), network(dense), atol=1e-4, rtol=1e-4)


def test_the_network_never_waits_for_a_value_from_its_device():
    """The device `meta` has shapes and no values, so asking for one fails."""
    member = History(kind="history", epochs=1, event_attention=True)
    inputs, rows = dataset().inputs, np.arange(8)
    here, there = (
        HistoryLearner(member, FeatureStore(inputs, ["mark"], Toolkit({}, device)))
        for device in ("cpu", "meta")
    )
    state = here.train(TrainingSet(rows, rows[:, None] / 7, np.ones((8, 1)), rows, Controls(0)))
    network = there.network(state)
    network.logits(network(there.batch(rows, state))).sum().backward()
    assert network.categories.grad.is_meta


@pytest.mark.parametrize(
    ("table", "log", "options", "message"),
    [
        (TABLE, LOG, {"as_of": None}, "Add `as_of`"),
        (TABLE, LOG, {"as_of": "att"}, 'Did you mean "at"'),
        (TABLE, LOG, {"time": None}, "Add `time`"),
        (TABLE, LOG, {"event": "marks"}, 'Did you mean "mark"'),
        (TABLE, LOG.with_columns(when=3), {"time_format": "days"}, "is a count"),
        (TABLE, LOG.with_columns(who="x" + pl.col("who")), {}, "None of the table's entities"),
        (TABLE, LOG.with_columns(pl.col("mark").cast(str).fill_null("-")), {}, 'missing="-"'),
        (TABLE, LOG.rename({"mark": "grade"}), {"event": "grade"}, "off the scale"),
        (
            TABLE,
            LOG.join(TABLE, "who").with_columns(pl.col("grade") + 0 * pl.col("mark")),
            {"event": "grade"},
            "before it was known",
        ),
        (
            TABLE,
            LOG.with_columns(pl.col("when").cast(str).str.replace(" 03.*", "")),
            {"as_of": "2024-03-20 12:00"},
            "has no hour",
        ),
        (TABLE, None, {}, "Add `events`"),
        (TABLE, LOG, {"as_of": "2020-01-01"}, "No row .* has an event"),
        (TABLE, LOG.with_columns(pl.col("who").str.to_uppercase()), {}, "spell them alike"),
        (TABLE, LOG.join(TABLE, "who"), {"event": ["what", "grade"]}, "before it was known"),
        (
            TABLE.with_columns(visit=1),
            LOG.with_columns(visit=2),
            {"as_of": None, "session": "visit"},
            "no start",
        ),
    ],
)
def test_mistakes_are_named(table, log, options, message):
    with pytest.raises(OrdinateError, match=message):
        dataset(table, log, **options)


def test_a_model_asks_for_its_log(event_run, run):
    with pytest.raises(OrdinateError, match="`events`"):
        event_run.predict(TABLE)
    with pytest.raises(OrdinateError, match="without a log"):
        run.predict(TABLE, events=LOG)


def test_texts_features_events_and_unlabelled_rows_work_together(fit, simulate, tmp_path):
    kinds = "{kind='trees'}, {kind='history', epochs=2}, {kind='ngrams'}, "
    kinds += "{kind='linear', encoder='x'}"
    (tmp_path / "r.toml").write_text(f"members = [{kinds}]")
    table = TABLE.hstack(simulate(len(TABLE)).select("answer", "noise")).rename({"who": "pupil"})
    run = fit(
        table,
        events=LOG,
        feature="noise",
        folds=2,
        unlabelled=table[:20],
        recipe=tmp_path / "r.toml",
        **FLAGS | {"entity": "pupil=who"},
    )
    assert {"trees", "ngrams", "history network, pseudo-labels"} <= {
        m["name"] for m in run.metrics["members"]
    }
    assert run.predict(table, events=LOG)["grade"].eq(table["grade"]).mean() > 0.6


def test_the_competitions_rules(tmp_path):
    sessions = {
        "first": ("Cart", [(4100, True)]),
        "second": ("Cart", [(4100, False), (4110, False), (4100, True)]),
        "later": ("Bird Measurer (Assessment)", [(4110, False)] * 3 + [(4110, True)]),
        "never": ("Bird Measurer (Assessment)", [(4110, False), (4100, True)]),
        "no attempt": ("Cart", [(4020, True)]),
    }
    raw = pl.DataFrame(
        {
            "installation_id": "a",
            "game_session": name,
            "timestamp": f"2019-08-0{day}T10:00:0{step}.000Z",
            "title": title,
            "type": "Assessment",
            "event_code": code,
            "event_data": "{}" if right is None else f'{{"correct":{str(right).lower()}}}',
        }
        for day, (name, (title, steps)) in enumerate(sessions.items(), 1)
        for step, (code, right) in enumerate([(2000, None), *steps])
    )
    raw.write_csv(tmp_path / "train.csv")
    raw.head(1).with_columns(installation_id=pl.lit("b")).write_csv(tmp_path / "test.csv")
    dsb.import_files(tmp_path, tmp_path / "out")
    rated, log = (
        pl.read_csv(tmp_path / "out" / dsb.TRAIN),
        pl.read_parquet(tmp_path / "out" / dsb.LOG),
    )
    assert rated.select("accuracy_group", "weight").rows() == [
        (3, 0.25),
        (2, 0.25),
        (1, 0.25),
        (0, 0.25),
    ]
    assert {"41000", "41001", "40201", "2000"} < set(log["event_code"])
    assert log.drop_nulls("accuracy_group")["timestamp"].dt.second().to_list() == [1, 3, 4, 1]


def test_the_printed_commands_lead_to_a_submission(command, tmp_path):
    write_game_log(tmp_path, players=40)
    code, out, _ = command("import", "dsb", tmp_path, "--out", tmp_path / "my data")
    fit, predict = (shlex.split(line)[1:] for line in out.splitlines())
    assert (code, command(*fit, "--folds", 2)[0], command(*predict)[0]) == (0, 0, 0)
    submission = pl.read_csv(tmp_path / "my data/submission.csv")
    assert (submission.columns, len(submission)) == (["installation_id", "accuracy_group"], 4)


def test_any_head_can_be_given_any_block():
    class OnAggregates(Head):
        reads_log = True

        def blocks(self, schema):
            return (Aggregates(),)

    given = dataset()
    member = OnAggregates(kind="new").adapted(given.inputs.schema, given.targets)
    assert member.adapted(Schema(texts=("answer",)), given.targets) is None
    store = FeatureStore(given.inputs, given.targets, Toolkit({}))
    state = member.train(
        store, Unit(member, 0).training_set(given, store, Controls(0)), given.scales
    )
    held_out = np.flatnonzero(given.fold == 0)
    scores = member.predict(store, held_out, state)
    assert agreement("spearman", given.ratings.mean[held_out, 0], scores[:, 0]) > 0.5
