"""From a table to a run folder."""

import json

import numpy as np
import polars as pl
import pytest
from filelock import FileLock
from tiny import WORDS

import ordinate
from ordinate import OrdinateError
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.fitting import plan
from ordinate.members.member import Member
from ordinate.progress import note
from ordinate.storage.run_folder import WORK


def test_a_run_folder_holds_what_is_promised(run):
    files = {file.name for file in run.path.iterdir()}
    assert files == {
        "model",
        "recipe.toml",
        "oof.csv",
        "metrics.json",
        "report.html",
        "review.csv",
        "scored.parquet",
    }
    assert {file.suffix for file in (run.path / "model").rglob("*.*")} == {".json", ".safetensors"}
    assert run.oof.columns == ["id", "fold", "quality", "quality_raw", "noise", "noise_raw"]
    assert run.oof["id"][7] == "0007"


def test_it_learns_what_can_be_learned_and_beats_length(run):
    quality, noise = run.metrics["targets"].values()
    assert quality["interval"][0] > 0.9 > 0.3 > quality["baseline"]
    assert noise["interval"][0] < 0.05


def test_the_figures_are_those_of_oof_csv(run, simulate):
    again = ordinate.evaluate(
        run.path / "oof.csv", simulate(), targets=["quality", "noise"], group="question"
    )
    for key in ("score", "raw", "rmse"):
        assert again[key] == pytest.approx(run.metrics[key])


def test_fitting_from_the_saved_recipe_repeats_the_run(run, simulate, tmp_path):
    again = ordinate.fit(simulate(), recipe=run.path / "recipe.toml", out=tmp_path)
    assert again.oof.equals(run.oof)


def test_random_ratings_on_repeated_texts_score_about_zero(fit):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS, 15)) for _ in range(200)]
    table = pl.DataFrame({"answer": texts * 3, "quality": np.tile(random.integers(1, 6, 200), 3)})
    assert abs(fit(table).metrics["score"]) < 0.3  # luck alone gives about 0.1, and a leak 0.9


def test_a_member_never_learns_from_held_out_ratings(fit, simulate, monkeypatch):
    table = simulate(60).with_columns(part=pl.row_index() % 2)
    changed = table.with_columns(
        quality=pl.when(part=0).then(6 - pl.col("quality")).otherwise("quality")
    )
    seen, predict = [], Member.predict

    def watch(member, store, rows, state):
        scores = predict(member, store, rows, state)
        if rows.tolist() == list(range(0, 60, 2)):  # the fold that it held out
            seen[-1].setdefault(member, scores.tolist())
        return scores

    monkeypatch.setattr(Member, "predict", watch)
    for each in (table, changed):
        seen.append({})
        fit(each, fold="part")
    assert len(seen[0]) == 5
    assert seen[0] == seen[1]


def test_partly_rated_rows_and_a_rare_level(fit, simulate):
    row = pl.row_index()
    table = simulate(200).with_columns(
        quality=pl.when(row < 2).then(6).otherwise("quality"),
        noise=pl.when(row >= 50).then("noise"),
    )
    run = fit(table, targets=["quality", "noise"])
    assert [target["n"] for target in run.metrics["targets"].values()] == [200, 150]
    assert run.oof["quality"].count() == 200
    saved = json.loads((run.path / "model/model.json").read_text())["model"]
    assert saved["calibrations"][0][0]["decoder"]["scale"]["levels"] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("decoder", ["optimal", "round", "dbscan", "anchor", "clip", "none"])
def test_named_levels_come_back_by_name_under_every_decoder(fit, simulate, decoder):
    names = ["awful", "weak", "fine", "strong", "superb"]
    table = simulate(60).with_columns(pl.col("quality").replace_strict(range(1, 6), names))
    run = fit(table, levels=",".join(names), decoder=decoder, metric="spearman", folds=2)
    rated = run.predict(table)["quality"]
    assert set(rated) <= set(names)
    assert (rated == table["quality"]).mean() > 0.7


def test_tasks_have_their_own_models_and_scales_and_an_unseen_one_is_an_error(fit, simulate):
    other = simulate(seed=1).with_columns(quality=10 * (6 - pl.col("quality")), prompt=pl.lit("b"))
    table = pl.concat([simulate().with_columns(prompt=pl.lit("a")), other]).drop("id")
    run = fit(table, task="prompt")
    assert all(task["score"] > 0.9 for task in run.metrics["targets"]["quality"]["tasks"].values())
    best = pl.DataFrame(
        {"answer": ["good good good good water the river stone"] * 2, "prompt": ["b", "a"]}
    )
    assert run.predict(best)["quality"].to_list() == [10, 5]
    with pytest.raises(OrdinateError, match='"c" is not one of the tasks'):
        run.predict(best.with_columns(prompt=pl.lit("c")))


def test_a_target_that_a_task_never_had_is_not_rated(fit, simulate):
    table = simulate(60).with_columns(prompt=pl.row_index() % 2)
    table = table.with_columns(noise=pl.when(prompt=0).then("noise"))
    rated = fit(table, targets=["quality", "noise"], task="prompt", folds=2).predict(table)
    assert rated["noise"].is_null().equals(table["noise"].is_null())


def test_a_formatted_number_is_not_taken_for_a_category(fit, simulate):
    with pytest.raises(OrdinateError, match="is not a number"):
        fit(simulate().with_columns(share=pl.format("{}%", "noise")), feature="share")


def test_features_are_learned_and_new_or_empty_values_are_fine(fit, simulate):
    table = simulate().with_columns(
        site=pl.col("noise").replace_strict({1: "x", 2: "y", 3: "z"}), age=pl.col("quality") * 9.5
    )
    run = fit(table, text="question", targets=["quality", "noise"], feature=["site", "age"])
    assert all(target["score"] > 0.85 for target in run.metrics["targets"].values())
    assert sum("all but gives" in note for note in run.metrics["notes"]) == 2
    new = pl.DataFrame({"question": ["the"], "site": ["new"], "age": [None]})
    assert run.predict(new).null_count().sum_horizontal().item() == 0


def test_weights_decide_between_conflicting_rows(fit, simulate):
    wrong = simulate(seed=1).with_columns(quality=6 - pl.col("quality"), weight=0.001)
    table = pl.concat([simulate().with_columns(weight=1.0), wrong]).drop("id")
    assert fit(table, weight="weight").metrics["score"] > 0.9


def test_long_form_raters_give_one_row_for_each_item(fit, simulate):
    table = pl.concat([simulate(60).with_columns(who=who) for who in (1, 2)])
    assert len(fit(table, rater="who", id="id").oof) == 60


def test_cut_and_empty_texts_are_counted(fit, simulate):
    table = simulate(40).with_columns(
        simulate(40)["answer"].scatter([0, 1], ["good " * 9000, None])
    )
    notes = " ".join(fit(table).metrics["notes"])
    assert "1 of 40 texts were too long" in notes
    assert "1 of 40 texts are empty" in notes


def test_another_language_gets_the_multilingual_encoder(encoders, simulate, tmp_path, monkeypatch):
    member = f"kind = 'linear'\nencoder = 'absent'\nmultilingual = '{encoders('xlm-roberta')}'"
    (tmp_path / "recipe.toml").write_text(f"[[members]]\n{member}")
    monkeypatch.setattr(plan, "other_language", lambda texts: "de")
    run = ordinate.fit(
        simulate(40),
        text="answer",
        targets="quality",
        recipe=tmp_path / "recipe.toml",
        out=tmp_path / "run",
    )
    assert run.model.recipe.members[0].encoder == str(encoders("xlm-roberta"))


def test_an_interrupted_fit_resumes_to_the_same_result(fit, simulate, tmp_path, monkeypatch):
    whole, calls, train = fit(simulate()), [], Member.train

    def counted(*arguments):
        calls.append(None)
        if len(calls) == 15:
            raise KeyboardInterrupt
        return train(*arguments)

    monkeypatch.setattr(Member, "train", counted)
    with pytest.raises(KeyboardInterrupt):
        fit(simulate(), out=tmp_path / "broken")
    with pytest.raises(OrdinateError, match="run it again"):
        ordinate.load(tmp_path / "broken")
    monkeypatch.setattr(FrozenEncoder, "answers", None)  # the texts must not be encoded again
    assert fit(simulate(), out=tmp_path / "broken").oof.equals(whole.oof)
    assert len(calls) == 5 * 6 + 2 * 5 + 1, "each unit and the learning curve's, and one twice"


def test_out_never_overwrites(fit, run, simulate, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/marks.csv").write_text("precious")
    (tmp_path / "busy" / WORK).mkdir(parents=True)
    refusals = {
        run.path: "finished run",
        tmp_path / "mine": "not a run",
        tmp_path / "busy": "Another fit",
    }
    with FileLock(tmp_path / "busy" / WORK / "lock"):
        for out, message in refusals.items():
            with pytest.raises(OrdinateError, match=message):
                fit(simulate(), out=out)
    assert [file.read_text() for file in (tmp_path / "mine").iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": "anwser"}, 'Did you mean "answer"'),
        ({"text": ()}, "`text`"),
        ({"feature": "quality"}, "both a target and an input"),
        ({"metric": "kappa"}, "`metric`"),
        ({"groups": "id"}, 'Did you mean "group"'),
        ({"preset": "fats"}, 'Did you mean "fast"'),
        ({"device": "gpu"}, "no device"),
        ({"fold": "noise", "group": "question"}, "splits a group"),
        ({"task": "question", "group": "question"}, "all lie in one fold"),
        ({"weight": "quality"}, "is a target"),
        ({"group": "noise"}, "too few for 5 folds"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(fit, simulate, tmp_path, options, message):
    with pytest.raises(OrdinateError, match=message):
        fit(simulate(), **options)
    assert not list(tmp_path.iterdir())


def test_a_column_name_stays_text_in_the_report(fit, simulate):
    run = fit(simulate(30).rename({"quality": "<script>"}), targets="<script>", folds=2)
    page = (run.path / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_a_note_from_a_training_thread_is_in_the_report(quick_fit, simulate, monkeypatch):
    train = Member.train
    monkeypatch.setattr(Member, "train", lambda *given: note("From a thread.") or train(*given))
    run = quick_fit(simulate(30), text="answer", targets="quality")
    assert "From a thread." in (run.path / "report.html").read_text()


def test_a_time_limit_counts_the_work_that_each_small_task_brings(fit, simulate):
    table = simulate(1000).with_columns(task=pl.row_index() // 20)
    run = fit(table, task="task", time_limit=0.05)
    assert not any(member.per_task for member in run.model.recipe.members)
    assert "Even the quickest fit of this table takes" in " ".join(run.metrics["notes"])
    assert "The report has the 50 scores by task." in str(run)
    assert "task 49" not in str(run)


def test_damaged_work_of_an_interrupted_fit_is_done_again(quick_fit, simulate, tmp_path):
    options = {"text": "answer", "targets": "quality", "folds": 2}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ordinate.fitting.fit.write_run", None)
        with pytest.raises(TypeError):
            quick_fit(simulate(30), out=tmp_path, **options)
    for file in (tmp_path / WORK).glob("*.safetensors"):
        contents = file.read_bytes()
        header = 8 + int.from_bytes(contents[:8], "little")
        file.write_bytes(contents[:header].ljust(len(contents), b"\0"))
    resumed = quick_fit(simulate(30), out=tmp_path, **options)
    assert resumed.oof.equals(quick_fit(simulate(30), **options).oof)
