"""Distilling a run."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tiny import KINDS, means

import ordinate
from ordinate import OrdinateError
from ordinate.calibration.calibration import Predictions
from ordinate.dataset.dataset import load_dataset, with_unlabelled
from ordinate.encoders.backbone import load_backbone
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.tokens import Tokens
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.fitting.ladder import Rung, Standard
from ordinate.fitting.soft_labels import tied_to
from ordinate.settings.requests import Request


def test_a_student_of_the_runs_own_table_keeps_its_score(command, run, simulate, encoder, tmp_path):
    simulate().write_csv(tmp_path / "t.csv")
    simulate(200, seed=1).select("question", "answer").write_csv(tmp_path / "more.csv")
    words = (
        run.path,
        tmp_path / "t.csv",
        "--unlabelled",
        tmp_path / "more.csv",
        "--encoder",
        f"{encoder}:1",
    )
    code, out, _ = command("compress", *words, "--out", tmp_path / "small")
    student, new = ordinate.Run(tmp_path / "small"), simulate(seed=2)
    assert (code, "times as fast" in out) == (0, True)
    assert student.metrics["compression"]["teacher"] == pytest.approx(run.metrics["score"])
    assert student.metrics["targets"]["quality"]["score"] > 0.9
    rated = student.predict(new, interval=0.9)
    assert new["quality"].is_between(rated["quality_low"], rated["quality_high"]).mean() > 0.8


def test_a_student_is_cut_from_the_teachers_own_copy_of_an_encoder(encoder):
    rung = Rung.named("long/gone:1", {"long/gone": fetch_encoder(str(encoder))})
    assert (rung.name, rung.encoder.facts.layers) == ("long/gone:1", 1)


def test_every_size_is_measured_and_the_smallest_that_keeps_the_share_is_shipped(
    command, run, simulate, tmp_path
):
    simulate().write_csv(tmp_path / "t.csv")
    words = run.path, tmp_path / "t.csv", "--share", 0.5, "--out", tmp_path / "small"
    code, out, _ = command("compress", *words)
    student = ordinate.Run(tmp_path / "small")
    found = student.metrics["compression"]
    names = [Path(each["encoder"]).name for each in found["sizes"]]
    whole = names[-1]
    assert (code, names) == (0, ["none", f"{whole}:0", f"{whole}:1", f"{whole}:2", whole])
    for text in (out, (student.path / "report.html").read_text()):
        assert all(name in text for name in names)
    assert found["encoder"] == "none"
    assert found["student"] == found["sizes"][0]["score"] == student.metrics["score"]
    assert not (student.path / "model/encoders").exists()
    new = simulate(seed=2)
    assert (student.predict(new)["quality"] == new["quality"]).mean() > 0.8


def test_a_students_luck_on_one_fold_does_not_choose_it_for_that_fold(simulate):
    request = Request.of(text="answer", targets="quality", metric="rmse", folds=3)
    dataset = load_dataset(simulate(), None, request)
    truth = dataset.ratings.mean
    lucky, steady = truth + 0.55 * (dataset.fold != 0)[:, None], truth + 0.5
    students = [Predictions(each, each) for each in (lucky, steady)]
    standard = Standard(dataset, truth + 0.5, share=0.99)
    assert standard.choice(students) == 0
    assert standard.choices_by_fold(students) == [1, 0, 0]
    beyond_reach = Standard(dataset, truth + 0.1, share=0.99)
    assert beyond_reach.choice(students[::-1]) == 1


@pytest.mark.parametrize("backend", ["", "torch"])
def test_an_encoder_of_no_layers_gives_the_embeddings(encoder, monkeypatch, backend):
    monkeypatch.setenv("ORDINATE_BACKEND", backend)
    whole, cut = (
        means(FrozenEncoder(fetch_encoder(f"{encoder}{end}"), "cpu"), ["good water"])
        for end in ("", ":0")
    )
    np.testing.assert_allclose(cut, whole[:, :32], atol=1e-3)
    with pytest.raises(OrdinateError, match="at least one"):
        load_backbone(fetch_encoder(f"{encoder}:0"))


def test_a_teacher_that_memorised_noise_passes_none_of_it_to_the_students_score(
    fit, simulate, encoder, tmp_path
):
    (tmp_path / "r.toml").write_text(
        "folds = 3\nmembers = [{kind='kernel', encoder='x'}, "
        "{kind='network', encoder='x', folds=2, training={epochs=25, rate=0.003}}]"
    )
    table = simulate(120)
    teacher = fit(table, targets="noise", recipe=tmp_path / "r.toml", decoder="round")
    near_copies = pl.concat([table] * 3).with_columns(pl.col("answer") + " .")
    student = ordinate.compress(teacher, table, unlabelled=near_copies, out=tmp_path / "small")
    assert student.metrics["interval"][0] < 0.05


def test_new_rows_are_scored_by_the_saved_teacher_and_a_mixture_is_refused(
    run, event_run, simulate, encoder, tmp_path
):
    new = simulate(seed=4)
    theirs = ordinate.evaluate(run.predict(new), new, targets=["quality", "noise"])["score"]
    student = ordinate.compress(run, new, encoder=f"{encoder}:0", out=tmp_path / "a")
    assert student.metrics["compression"]["teacher"] == pytest.approx(theirs)
    with pytest.raises(OrdinateError, match="learned from 90 of these 90"):
        ordinate.compress(run, simulate()[:90], out=tmp_path / "b")
    same_questions = simulate().with_columns(answer=pl.col("answer") + " x")
    other_ratings = simulate().with_columns(pl.col("quality").reverse())
    for seen, known in ((same_questions, 150), (other_ratings, 150)):
        with pytest.raises(OrdinateError, match=f"learned from {known} of"):
            ordinate.compress(run, seen, out=tmp_path / "b")
    with pytest.raises(OrdinateError, match="text run"):
        ordinate.compress(event_run, new, out=tmp_path / "c")


@pytest.mark.parametrize("kind", [each for each in KINDS if each != "modernbert"])
def test_a_cut_down_encoder_gives_the_whole_ones_lower_layers(encoders, kind, monkeypatch):
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    text = [Tokens(np.arange(5, 12), np.zeros(7, np.int8))]
    whole, cut = (
        next(FrozenEncoder(fetch_encoder(f"{encoders(kind)}{end}"), "cpu").backend.run(text))[1]
        for end in ("", ":2")
    )
    np.testing.assert_allclose(cut, whole[:, :3], atol=1e-3)


def test_a_student_is_not_flagged_for_what_only_its_teacher_cut(fit, simulate, encoder, tmp_path):
    (tmp_path / "r.toml").write_text("members = [{kind = 'linear', encoder = 'x', tokens = 16}]")
    table = simulate(40).with_columns(pl.col("answer") + " water" * 20)
    teacher = fit(table, recipe=tmp_path / "r.toml", folds=2)
    student = ordinate.compress(teacher, table, encoder=encoder, out=tmp_path / "student")
    assert teacher.metrics["flags"]["cut"]["rows"] == 40
    assert "cut" not in student.metrics["flags"]


def test_a_student_knows_the_rows_that_its_teacher_learned_from(run, simulate, tmp_path):
    new, old = simulate(seed=4), simulate()
    student = ordinate.compress(run, new, unlabelled=old, encoder="none", out=tmp_path / "a")
    with pytest.raises(OrdinateError, match="teacher of it, learned from 150 of these 150"):
        ordinate.compress(student, old, out=tmp_path / "b")
    assert not (tmp_path / "b").exists()
    again = ordinate.compress(student, new, out=tmp_path / "c")
    assert [each["encoder"] for each in again.metrics["compression"]["sizes"]] == ["none"]


def test_a_new_table_takes_the_teachers_scale_or_is_refused(run, simulate, tmp_path):
    new = simulate(seed=4)
    for factor in (20, 0.2):
        with pytest.raises(OrdinateError, match='rates "quality" from 1 to 5, and this table'):
            ordinate.compress(run, new.with_columns(pl.col("quality") * factor), out=tmp_path / "a")
    upper = new.filter(pl.col("quality") > 1)
    student = ordinate.compress(run, upper, encoder="none", out=tmp_path / "b")
    assert student.model.scales == run.model.scales


def test_a_students_encoder_may_be_a_relative_path(run, simulate, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(encoder.parent)
    student = ordinate.compress(run, simulate(), encoder=f"./{encoder.name}:1", out=tmp_path / "a")
    assert list(student.metrics["encoders"]) == [f"{encoder}:1"]


def test_no_fold_learns_from_unlabelled_copies_of_its_rows_or_answers_to_its_prompts(simulate):
    table = simulate(60).with_columns(question=pl.format("question {}", pl.int_range(60) // 3))
    more = pl.concat(
        [
            table[:1].with_columns(pl.col("answer").str.to_uppercase()),
            table[:1].with_columns(answer=pl.lit("another answer")),
            table[:1].with_columns(question=pl.lit("another question")),
        ]
    )
    for group, wanted in ((None, [60, 61]), ("none", [60])):
        request = Request.of(text=["question", "answer"], targets="quality", folds=3, group=group)
        dataset = load_dataset(table, None, request)
        inputs = with_unlabelled(dataset, more, None, request.columns)
        store = FeatureStore(inputs, dataset.targets, Toolkit({}))
        assert tied_to(dataset.fold[0], dataset, store).tolist() == wanted
        assert not len(tied_to((dataset.fold[0] + 1) % 3, dataset, store))
