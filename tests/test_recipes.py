"""Whole fits with networks: bundled recipes, rules, fewer folds, pseudo-labels, time limits."""

import numpy as np
import polars as pl
import pytest
from logs import FLAGS, course

import ordinate
from ordinate import OrdinateError
from ordinate.fitting import budget
from ordinate.fitting import fit as fitting
from ordinate.members.cost import Cost
from ordinate.members.member import Member
from ordinate.members.network.kind import Network
from ordinate.recipe import bundled_recipes

NETWORK = (
    "kind = 'network', encoder = 'swapped', "
    "training = { epochs = 3, rate = 2e-3, head_rate = 2e-2 }"
)


@pytest.fixture
def recipe(tmp_path):
    def write(*members, top=""):
        tables = ", ".join(f"{{ {member} }}" for member in members)
        (tmp_path / "recipe.toml").write_text(f"{top}\nmembers = [{tables}]")
        return tmp_path / "recipe.toml"

    return write


@pytest.fixture
def costs(monkeypatch):
    """Make each unit of work seem to take this many seconds, by the kind of its member."""
    return lambda **seconds: monkeypatch.setattr(
        budget, "_cost", lambda member, _: Cost({}, seconds[member.kind])
    )


@pytest.mark.parametrize(
    "name", [name for name in bundled_recipes() if name not in ("auto", "fast", "dsb-history")]
)
def test_each_bundled_recipe_fits_predicts_and_repeats(fit, simulate, name):
    table = (
        simulate(24)
        .with_columns(
            title=pl.col("question").str.head(12),
            host=pl.Series(["ell.stackexchange.com", "other"] * 12),
            question_type_spelling=pl.Series([1, 0, 0, 0] * 6),
        )
        .rename({"quality": "answer_quality"})
    )
    run = fit(
        table,
        text=["title", "question", "answer"],
        targets=["answer_*", "*spelling"],
        recipe=name,
        folds=2,
    )
    rated = ordinate.load(run.path).predict(table)
    assert rated["answer_quality"].is_between(1, 5).all()
    assert any("by pattern" in note for note in run.metrics["notes"]) == (name == "quest-siamese")
    by_rule = [
        frame["question_type_spelling"].to_list() == [1, 0] * 12 for frame in (rated, run.oof)
    ]
    assert by_rule == [name == "quest-ranked"] * 2
    if name == "quest-ranked":
        again = ordinate.fit(
            table, recipe=run.path / "recipe.toml", out=run.path.with_name("again")
        )
        assert again.oof.equals(run.oof)


def test_a_mean_blend_weighs_equally_and_a_stack_by_evidence(fit, simulate, recipe):
    members = "kind = 'ngrams', texts = [1]", "kind = 'ngrams', texts = [2]"
    weights = {}
    for blend in ("mean", "stack"):
        run = fit(
            simulate(),
            text=["question", "answer"],
            recipe=recipe(*members, top=f"decoding.blend = '{blend}'"),
        )
        weights[blend] = [member["weight"] for member in run.metrics["members"]]
    assert weights["mean"][0] == weights["mean"][1]
    assert weights["stack"][1] > 1.5 * weights["stack"][0]


def test_networks_with_fewer_folds_take_turns(fit, simulate, recipe):
    run = fit(
        simulate(100), recipe=recipe(f"{NETWORK}, folds = 2", f"{NETWORK}, folds = 1, loss = 'mse'")
    )
    assert [member.folds for member in run.model.recipe.members] == [(1, 2), (3,)]
    assert set(run.oof.drop_nulls()["fold"]) == {0, 1, 2}
    assert (run.metrics["n"], run.metrics["score"] > 0.7) == (60, True)


@pytest.mark.parametrize(("most_rows", "folds"), [(10, (1,)), (90, (1, 2))])
def test_a_network_trains_fewer_folds_of_a_larger_table(fit, simulate, recipe, most_rows, folds):
    run = fit(simulate(50), recipe=recipe(f"{NETWORK}, most_rows = {most_rows}"))
    assert run.model.recipe.members[0].folds == folds


def test_a_hidden_layer_learns_and_repeats(fit, simulate, recipe):
    first, second = (
        fit(simulate(), recipe=recipe("kind = 'mlp', encoder = 'swapped'"), folds=2)
        for _ in range(2)
    )
    assert first.metrics["score"] > 0.85
    assert first.oof.equals(second.oof)


def test_a_mean_of_one_fold_is_still_scored(fit, simulate, recipe):
    run = fit(
        simulate(),
        recipe=recipe(f"{NETWORK}, folds = 1", top="decoding.blend = 'mean'"),
        metric="spearman",
    )
    assert run.metrics["score"] > 0.7


def test_heads_stand_in_for_a_network_in_the_folds_it_skips(fit, simulate, recipe):
    run = fit(simulate(100), recipe=recipe("kind = 'ngrams'", f"{NETWORK}, folds = 1"))
    assert run.metrics["n"] == 100


def test_members_are_chosen_by_device(fit, simulate, recipe):
    run = fit(
        simulate(30),
        device="cpu",
        recipe=recipe("kind = 'ngrams'", f"{NETWORK}, devices = ['cuda']"),
    )
    assert len(run.metrics["members"]) == 1


@pytest.mark.parametrize("member", [NETWORK, "kind = 'linear', encoder = 'swapped'"])
def test_a_folds_pseudo_labels_never_depend_on_its_ratings(
    fit, simulate, recipe, member, monkeypatch
):
    table, training_sets, train = (
        simulate(60).with_columns(part=pl.row_index() % 2),
        [],
        Member.train,
    )
    changed = table.with_columns(
        quality=pl.when(part=0).then(6 - pl.col("quality")).otherwise("quality")
    )

    def watch(member, store, examples, scales):
        if member.pseudo_labels:
            training_sets[-1][tuple(examples.rows[:2])] = examples.targets[examples.group < 0]
        return train(member, store, examples, scales)

    monkeypatch.setattr(Member, "train", watch)
    for each in (table, changed):
        training_sets.append({})
        run = fit(
            each,
            fold="part",
            recipe=recipe(member),
            unlabelled=simulate(20, seed=1).select("answer"),
        )
    without_0, without_1 = (1, 3), (0, 2)
    assert training_sets[0][without_0].shape == (20, 1)
    assert np.array_equal(training_sets[0][without_0], training_sets[1][without_0])
    assert not np.allclose(training_sets[0][without_1], training_sets[1][without_1])
    assert len(run.oof) == 60


def test_an_estimate_comes_before_a_network_is_trained(fit, simulate, recipe, capfd):
    fit(simulate(30), recipe=recipe(NETWORK), folds=2)
    assert "Estimated time: " in capfd.readouterr().err


def test_a_time_limit_prefers_more_members_to_more_folds(fit, simulate, recipe, costs):
    costs(ngrams=10, network=600)
    run = fit(
        simulate(50),
        recipe=recipe("kind = 'ngrams'", NETWORK, f"{NETWORK}, loss = 'mse'"),
        time_limit="40m",
    )
    assert [m.folds for m in run.model.recipe.members if isinstance(m, Network)] == [(1, 2), (3,)]


def test_a_limit_too_short_for_any_member_still_gives_a_model(fit, simulate, recipe, costs):
    costs(network=600, linear=0.1, ngrams=0.1)
    run = fit(simulate(), recipe=recipe(NETWORK), time_limit="1m")
    assert run.metrics["score"] > 0.8
    assert not (run.path / "model/encoders").exists()


def test_a_limit_that_arrives_early_still_gives_a_model(fit, simulate, recipe, costs, monkeypatch):
    costs(network=0)
    monkeypatch.setattr(fitting, "_TRAINING_SHARE", 0)
    run = fit(simulate(50), recipe=recipe(NETWORK), time_limit="1h")
    assert run.model.recipe.members[0].folds == (1,)
    assert run.predict(simulate(5))["quality"].count() == 5
    assert any("time limit ended training" in note for note in run.metrics["notes"])


def test_a_rehearsal_leaves_out_what_would_take_days(fit, simulate, recipe):
    endless = NETWORK.replace("epochs = 3", "epochs = 10_000_000")
    members = "kind = 'linear', encoder = 'swapped'", "kind = 'ngrams'", endless, NETWORK
    run = fit(simulate(30), recipe=recipe(*members), folds=2, time_limit="1h")
    *heads, network = run.model.recipe.members
    assert (len(heads), network.training.epochs, network.folds) == (2, 3, (1, 2))
    assert any("(left out)" in note for note in run.metrics["notes"])


def test_a_rehearsal_times_a_history_network_and_trees(recipe, tmp_path):
    table, log = course(40)
    members = recipe("kind = 'trees'", "kind = 'history', epochs = 10_000_000")
    options = {"recipe": members, "folds": 2, "time_limit": "1h", "out": tmp_path / "run"}
    run = ordinate.fit(table, events=log, **FLAGS, **options)
    assert [member["name"] for member in run.metrics["members"]] == ["trees"]


def test_a_limit_that_has_already_passed_still_gives_a_model(fit, simulate):
    run = fit(simulate(), time_limit=0.001)
    assert (run.metrics["score"] > 0.8, run.metrics["learning_curve"]) == (True, None)
    assert any("Even the quickest fit" in note for note in run.metrics["notes"])


def test_lengths_of_time():
    assert [budget.limit_in_seconds(each) for each in ("90s", "1h30m", "1.5 min", 7)] == [
        90,
        5400,
        90,
        7,
    ]
    for each in ("30", "soon", "0m", -1):
        with pytest.raises(OrdinateError, match="like 90s"):
            budget.limit_in_seconds(each)
