"""The commands, as a user types them."""

import shlex
from functools import partial

import polars as pl
import pytest
from reference import PAGES

from ordinate.demo import game
from ordinate.recipe import bundled_recipes, load_recipe


def test_fit_then_predict(command, simulate, encoder, tmp_path):
    table, run = tmp_path / "marks.xlsx", tmp_path / "run"
    simulate(60).write_excel(table)
    code, out, notes = command(
        "fit", table, "--text", "answer", "--target", "qual*", "--out", run, "--encoder", encoder
    )
    assert code == 0
    assert "95% interval" in out
    assert "Targets: quality." in notes
    code, out, _ = command("predict", run, table, "--ratings-only")
    assert (code, out.splitlines()[0], len(out.splitlines())) == (0, "id,quality", 61)
    assert command("predict", run / "model", table, "--out", tmp_path / "rated.parquet")[0] == 0
    assert pl.read_parquet(tmp_path / "rated.parquet")["id"][1] == "0001"


def test_a_mistake_exits_2_with_one_message(command, tmp_path):
    (tmp_path / "ratings.csv").write_text("text,clarity\na,good\nb,god\n")
    code, out, message = command(
        *("fit", tmp_path / "ratings.csv", "--text", "text", "--target", "clarity"),
        *("--levels", "poor,fair,good", "--out", tmp_path / "run"),
    )
    assert (code, out) == (2, "")
    assert message == (
        f'error: {tmp_path / "ratings.csv"}, row 3, column "clarity": '
        '"god" is not one of poor, fair, good.\n'
        "Correct the cell, or name every level with --levels. "
        "To count all such cells as unrated, add --skip-unreadable.\n"
    )


def test_predict_never_writes_over_its_input(command, run, simulate, tmp_path):
    simulate(3).write_csv(tmp_path / "t.csv")
    code, _, message = command("predict", run.path, tmp_path / "t.csv", "--out", tmp_path / "t.csv")
    assert (code, "also an input" in message) == (2, True)


def test_the_demo_declares_its_data_and_can_be_run_twice(command, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/demo").mkdir(parents=True)
    code, out, _ = command("demo", "--encoder", encoder)
    assert (code, "model-written and model-labelled" in out) == (0, True)
    assert (tmp_path / "runs/demo-2/report.html").exists()


def test_each_listed_recipe_prints_as_a_file_that_loads(command, tmp_path):
    names = [line.split()[0] for line in command("recipes")[1].splitlines()]
    assert names == list(bundled_recipes())
    for name in names:
        (tmp_path / "copy.toml").write_text(command("recipes", name)[1])
        assert load_recipe(tmp_path / "copy.toml") == load_recipe(name)


def test_a_misspelt_setting_suggests_the_nearest(command, tmp_path):
    (tmp_path / "mine.toml").write_text("[[members]]\nkind = 'linear'\ntokes = 99")
    code, _, message = command("recipes", tmp_path / "mine.toml")
    assert (code, 'Did you mean "tokens"' in message) == (2, True)


def test_the_reference_pages_are_current():
    for file, page in PAGES.items():
        assert file.read_text() == page(), "run `make reference`"


def test_the_events_demo_declares_its_data(command, tmp_path, monkeypatch):
    monkeypatch.setattr(game, "write_game_log", partial(game.write_game_log, players=30))
    code, out, _ = command("demo", "events", "--out", tmp_path / "run")
    assert (code, "simulated game log" in out) == (0, True)
    assert command(*shlex.split(out.splitlines()[-1])[4:-2])[0] == 0


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA out of memory. Tried to")])
def test_running_out_of_memory_anywhere_is_one_message(command, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("ordinate.api.rating.Runtime.load", fail)
    code, _, message = command("predict", "run", "rows.csv")
    assert (code, message.splitlines()[0]) == (2, "error: the machine ran out of memory.")
