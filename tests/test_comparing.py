"""Differences between runs, and between systems."""

import numpy as np
import polars as pl
import pytest

import ordinate
from ordinate import OrdinateError


def test_compare_tells_a_real_difference_from_noise(command, fit, run, simulate):
    table = simulate()
    same = fit(table.reverse(), text=["question", "answer"], targets=["quality", "noise"], seed=1)
    blind = fit(table, text="question")
    first, second = ordinate.compare(run, same.path, blind.path)["runs"]
    assert (first["verdict"], second["verdict"]) == ("no clear difference", "worse")
    assert second["difference"] == pytest.approx(
        blind.metrics["score"] - run.metrics["targets"]["quality"]["score"]
    )
    assert "no clear difference" in command("compare", run.path, same.path)[1]
    with pytest.raises(OrdinateError, match="different ratings"):
        ordinate.compare(run, fit(simulate(seed=1)))


def outputs(seed, prompts=150):
    """Systems a and b are equally good, and c is worse. The judge flatters c."""
    random = np.random.default_rng(seed)
    system, prompt = np.repeat([0, 1, 2], prompts), np.tile(np.arange(prompts), 3)
    human = (
        np.array([3, 3, 2])[system]
        + random.normal(0, 0.7, prompts)[prompt]
        + random.normal(0, 0.5, len(system))
    )
    judge = human + (system == 2) + random.normal(0, 0.3, len(system))
    table = pl.DataFrame(
        {"system": np.array(["a", "b", "c"])[system], "prompt": prompt, "mark": judge}
    ).with_row_index("id")
    return table, table.select("id", mark=human).filter(random.random(len(system)) < 0.2)


def test_human_ratings_correct_a_biased_judge(command, tmp_path):
    table, truth = outputs(0)
    options = {"by": "system", "targets": "mark", "group": "prompt"}
    plain, corrected = (
        ordinate.summarise(table, each, **options)["targets"]["mark"] for each in (None, truth)
    )
    assert plain["systems"]["c"]["mean"] == pytest.approx(table.filter(system="c")["mark"].mean())
    verdicts = {
        each["first"] + each["second"]: each["verdict"] for each in corrected["differences"]
    }
    assert verdicts.pop("ac") == verdicts.pop("bc") == "higher"
    assert list(verdicts.values()) == ["no clear difference"]
    table.write_csv(tmp_path / "t.csv")
    assert (
        "clearly above"
        in command("summarise", tmp_path / "t.csv", "--by", "system", "--target", "mark")[1]
    )


def test_corrected_intervals_cover_the_true_means_and_beat_the_ratings_alone():
    covered, widths = [], []
    for seed in range(60):
        table, truth = outputs(seed)
        systems = ordinate.summarise(table, truth, by="system", targets="mark", group="prompt")[
            "targets"
        ]["mark"]["systems"]
        for name, mean in zip("abc", (3, 3, 2), strict=True):
            low, high = systems[name]["interval"]
            covered.append(low < mean < high)
            widths.append(high - low)
    assert 0.9 < np.mean(covered) < 0.995
    assert np.mean(widths) < 0.7 * 2 * 2.05 * np.hypot(0.7, 0.5) / np.sqrt(30)


def test_a_system_with_no_human_rating_gets_no_corrected_mean():
    table, truth = outputs(0)
    entry = ordinate.summarise(
        table, truth.filter(pl.col("id") < 300), by="system", targets="mark"
    )["targets"]["mark"]
    assert (entry["systems"]["c"]["mean"], entry["systems"]["c"]["n_rated"]) == (None, 0)


def test_twenty_passes_out_of_twenty_do_not_prove_a_perfect_system():
    table = pl.DataFrame({"id": range(100), "system": "a", "ok": 1})
    summary = ordinate.summarise(table, table[:20], by="system", targets="ok", levels="0..1")
    assert summary["targets"]["ok"]["systems"]["a"]["interval"][0] < 0.9
