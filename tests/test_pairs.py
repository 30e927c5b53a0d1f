"""Learning from pairs, on simulated texts whose merit is how often they say "good"."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from texts import prose

import ordinate
from ordinate import OrdinateError
from ordinate.dataset.dataset import load_dataset
from ordinate.model.runtime import Runtime
from ordinate.serve.app import make_app
from ordinate.settings.requests import Request, ServeRequest

OTHER_SIDE = {"a": "b", "b": "a"}
FLAGS = {"text": "question", "pair": "a,b", "targets": "winner"}


@pytest.fixture(scope="module")
def pairs(simulate_pairs):
    return simulate_pairs()


@pytest.fixture(scope="module")
def run(pairs, encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("pairs")
    return ordinate.fit(pairs, out=out, encoder=encoder, preset="fast", folds=3, **FLAGS)


def swapped(table):
    verdicts = pl.col("^(winner|judge)$").replace(OTHER_SIDE)
    return table.with_columns(verdicts, a="b", b="a", merit_a="merit_b", merit_b="merit_a")


def test_a_fit_learns_who_wins_and_reports_it(run, pairs):
    entry = run.metrics["targets"]["winner"]
    assert (run.metrics["metric"], run.metrics["holds_for"]) == ("accuracy", "new prompts")
    assert entry["accuracy"] == run.metrics["score"] > 0.9 > 0.65 > run.metrics["baseline"]
    assert entry["ties"] == (pairs["winner"] == "tie").sum() > 0
    assert "qwk" not in entry
    assert run.oof.columns == ["id", "fold", "winner", "winner_raw"]
    assert "the longer wins" in str(run)
    assert "0.5 is chance" in (run.path / "report.html").read_text()
    assert pl.read_csv(run.path / "review.csv").columns[-2:] == ["a (text)", "b (text)"]
    assert ordinate.evaluate(run.path / "oof.csv", pairs, **FLAGS)["score"] == run.metrics["score"]


def test_a_models_output_is_evaluated_and_ranks_systems_in_either_order(run, pairs, tmp_path):
    out = tmp_path / "rated.csv"
    ordinate.predict(run, pairs, keep="system_*", interval=0.99, out=out)
    by_verdicts = ordinate.evaluate(out, pairs, **FLAGS)["score"]
    assert (
        ordinate.evaluate(out, pairs, prediction="a_score,b_score", **FLAGS)["score"] == by_verdicts
    )
    orders = "system_a,system_b", "system_b,system_a"
    one, other = (ordinate.summarise(out, by=by, targets="winner")["targets"] for by in orders)
    assert list(one["winner"]["systems"]) == list(other["winner"]["systems"])


def test_a_fit_of_swapped_sides_is_the_same_fit(quick_fit, pairs):
    one, other = (quick_fit(each, folds=3, **FLAGS).oof for each in (pairs, swapped(pairs)))
    assert np.allclose(one["winner_raw"] + other["winner_raw"], 1, atol=1e-2)


def test_knowing_a_yardstick_is_no_skill(quick_fit):
    winner = np.where(np.random.default_rng(0).random(200) < 0.95, "a", "b")
    table = {"a": prose(1, 200, 1) * 200, "b": prose(200, 40), "winner": winner}
    run = quick_fit(table, pair="a,b", targets="winner", folds=2)
    assert (run.metrics["score"] > 0.85, run.metrics["targets"]["winner"]["verdict"]) == (
        True,
        "weak",
    )
    assert "One text stands in most pairs" in str(run)


def test_swapping_the_sides_mirrors_the_result(run, simulate_pairs):
    new = simulate_pairs(seed=1)
    one, other = (run.predict(each, interval=0.8) for each in (new, swapped(new)))
    assert one.columns[:5] == ["id", "a_score", "b_score", "winner", "winner_raw"]
    assert one["winner"].equals(other["winner"].replace(OTHER_SIDE))
    assert one["winner_low"].equals(other["winner_high"].replace(OTHER_SIDE))
    assert one["flags"].equals(other["flags"])
    assert np.allclose(one["a_score"], other["b_score"], atol=1e-4)
    assert np.allclose(one["winner_raw"], 1 / (1 + np.exp(one["b_score"] - one["a_score"])))
    assert set(run.predict(new.with_columns(b="a"))["winner"]) == {"tie"}


def test_a_text_alone_gets_the_score_that_it_has_in_a_pair(run, pairs, command, tmp_path):
    alone = run.predict(pairs.select("question", a="b"))
    assert alone.columns == ["row", "a_score", "flags"]
    assert np.allclose(alone["a_score"], run.predict(pairs)["b_score"], atol=1e-4)
    pairs.drop("b").write_csv(tmp_path / "1.csv")
    _, out, notes = command("predict", run.path, tmp_path / "1.csv", "--where", "a_score>0")
    assert 'no column "b"' in notes
    assert pl.read_csv(out.encode())["a_score"].min() > 0
    pairs.write_csv(tmp_path / "2.csv")
    assert "Rate pairs and single texts apart" in command("predict", run.path, tmp_path)[2]
    assert run.predict(pairs[:0]).is_empty()


def test_a_blank_side_has_no_score_and_its_pair_no_winner(run, pairs):
    (row,) = run.predict(pairs[:1].with_columns(b=pl.lit(""))).to_dicts()
    assert (row["b_score"], row["winner"], row["flags"]) == (None, None, "empty")
    assert row["a_score"] is not None


def test_explaining_shows_what_moved_each_texts_score(run):
    row = {"question": "water", "a": "good good good. the river", "b": "bad bad bad. the river"}
    (found,) = run.explain([row])["rows"]
    effects = {(e["column"], e["part"]): e["effects"]["winner"] for e in found["parts"]}
    assert effects["a", "good good good. "] > 0 > effects["b", "bad bad bad. "]
    assert found["ratings"]["winner"]["scores"].keys() == {"a", "b"}
    (alone,) = run.explain([{"question": "water", "a": row["a"]}])["rows"]
    assert len(alone["parts"]) == 2


def test_a_server_rates_pairs_and_single_texts(run, pairs):
    app = make_app(Runtime.load(run.path, "cpu"), ServeRequest.of(run=run.path))
    with TestClient(app, base_url="http://localhost") as client:
        assert client.get("/model").json()["scores"] == ["a_score", "b_score"]
        for table in (pairs[:3], pairs[:3].drop("b")):
            answer = client.post("/predict", json={"rows": table.to_dicts()}).json()
            assert answer["predictions"] == run.predict(table).to_dicts()


def test_a_student_learns_from_pairs_too(run, pairs, simulate_pairs, tmp_path):
    more = simulate_pairs(seed=2).drop("winner")
    student = ordinate.compress(run, pairs, unlabelled=more, encoder="none", out=tmp_path)
    assert student.metrics["compression"]["kept"] > 0.9
    assert ordinate.compare(run, student)["metric"] == "accuracy"


def test_unlabelled_pairs_get_pseudo_labels(quick_fit, pairs, simulate_pairs):
    run = quick_fit(pairs, unlabelled=simulate_pairs(seed=2).drop("winner"), folds=3, **FLAGS)
    student = run.metrics["members"][-1]
    assert (student["name"], student["raw"] > 0.8) == ("ngrams, pseudo-labels", True)


def test_the_winner_may_always_come_first(quick_fit, pairs):
    won = pl.concat([pairs.filter(winner="a"), swapped(pairs.filter(winner="b"))])
    with pytest.raises(OrdinateError, match='has a column "winner"'):
        quick_fit(won, pair="a,b", targets=None)
    table = won.select(chosen="a", rejected="b")
    run = quick_fit(table, pair=["chosen", "rejected"], targets=None)
    assert run.metrics["score"] > 0.9
    turned = run.predict(table.select(chosen="rejected", rejected="chosen"))
    assert (turned["winner"] == "rejected").mean() > 0.9


@pytest.mark.parametrize("feature", ["judge", ["merit_b", "merit_a"]])
def test_a_feature_follows_its_side(quick_fit, pairs, feature):
    table = pairs.with_columns(
        a=pl.Series(prose(len(pairs), 8)), b=pl.Series(prose(len(pairs), 8, 1))
    )
    run = quick_fit(table, feature=feature, folds=3, **FLAGS)
    assert run.metrics["score"] > 0.8
    assert ("all but gives" in str(run.metrics["notes"])) == (feature != "judge")
    one, other = (run.predict(each)["winner_raw"] for each in (table, swapped(table)))
    assert np.allclose(one + other, 1, atol=1e-4)
    assert len(run.predict(table.drop("b", "judge", "merit_b"))) == len(table)
    assert {part["kind"] for part in run.explain(table[:1])["rows"][0]["parts"]} > {"feature"}


def test_chats_tasks_raters_and_two_targets(quick_fit, pairs):
    def chat(answer):
        turns = (
            pl.struct(role=pl.lit(r), content=c)
            for r, c in (("user", "question"), ("assistant", answer))
        )
        return pl.concat_list(turns)

    table = pairs.with_columns(a=chat("a"), b=chat("b"), kind=pl.row_index() // 3 % 2)
    table = table.with_columns(worse=pl.col("winner").replace(OTHER_SIDE))
    targets = ["better=winner,judge", "worse"]
    run = quick_fit(table, pair="a,b", targets=targets, task="kind", subgroup="system_a", folds=3)
    better = run.metrics["targets"]["better"]
    assert min(better["score"], run.metrics["targets"]["worse"]["score"]) > 0.8
    assert better["raters"]["winner"]["model_agreement"] > better["human_accuracy"] - 0.1
    rated = run.predict(table)
    assert np.corrcoef(rated["a_better_score"], rated["a_worse_score"])[0, 1] < -0.7


def test_a_network_learns_from_pairs(quick_fit, pairs, encoder, tmp_path):
    recipe = tmp_path / "network.toml"
    recipe.write_text(
        "members = [{kind = 'network', encoder = 'any', folds = 1, "
        "training = {epochs = 8, rate = 3e-3, head_rate = 1e-2}}]"
    )
    run = quick_fit(pairs, recipe=recipe, encoder=encoder, pair="a,b", targets="winner", folds=3)
    assert run.metrics["score"] > 0.8


def every_pair(texts, seed=0):
    """Each text has a random merit, which only a model that saw it can know."""
    merit = dict(zip(texts, np.random.default_rng(seed).random(len(texts)), strict=True))
    rows = [(a, b, "a" if merit[a] > merit[b] else "b") for a, b in combinations(texts, 2)]
    return pl.DataFrame(rows, ["a", "b", "winner"], orient="row")


@pytest.mark.parametrize(
    "kind", ["one tournament", "many", "shuffled", "a template", "given folds"]
)
def test_no_fold_learns_from_a_text_that_it_is_scored_on(kind):
    table = every_pair(prose(40, 9))
    if kind == "many":
        table = pl.concat([every_pair(prose(6, 9, seed)) for seed in range(30)])
    elif kind == "a template":
        table = every_pair([f"{prose(1, 200)[0]} {n}" for n in range(40)])
    elif kind != "one tournament":
        table = table.sample(400, shuffle=True, seed=0).with_columns(part=pl.row_index() % 3)
    options = {"fold": "part"} if kind == "given folds" else {}
    split = load_dataset(table, None, Request.of(pair="a,b", targets="winner", **options)).split
    texts = table.select("a", "b").to_numpy()
    for fold, learned in enumerate(split.training):
        assert not np.isin(texts[learned], texts[split.scored & (split.fold == fold)]).any()
        assert learned.mean() > 0.2
    assert split.scored.all() if kind == "many" else split.scored.mean() > 0.03


def test_random_merits_score_about_a_half(quick_fit):
    table = every_pair(prose(120, 9)).sample(2000, shuffle=True, seed=0)
    run = quick_fit(table, pair="a,b", targets="winner")
    assert abs(run.metrics["score"] - 0.5) < 0.12
    assert run.oof["winner"].count() == run.metrics["n"] < len(table) / 2
    assert (run.predict(table)["winner"] == table["winner"]).mean() > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pair": "a"}, "two different columns"),
        ({"pair": "a,c"}, 'no column "c"'),
        ({"metric": "qwk"}, "scored by accuracy"),
        ({"pair": None}, "which of two texts won"),
        ({"pair": None, "targets": "merit_a", "metric": "accuracy"}, "is for verdicts on pairs"),
        ({"feature": "winner"}, "both a target and an input"),
    ],
)
def test_a_mistake_is_named(quick_fit, pairs, options, message):
    with pytest.raises(OrdinateError, match=message):
        quick_fit(pairs, **FLAGS | options)
