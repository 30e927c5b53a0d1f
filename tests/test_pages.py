"""The pages in a real browser, and users' text in pages and spreadsheets."""

import numpy as np
import polars as pl
import pytest

import ordinate

HOSTILE = "<script>document.title='run'</script><img src=x>"


def check(page, file, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(file.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, img").count() == 0
    assert HOSTILE in page.inner_text("body")


@pytest.mark.parametrize("targets", [1, 30])
def test_any_scorers_report_fits_wide_and_narrow_screens(page, tmp_path, targets):
    random = np.random.default_rng(0)
    names = [HOSTILE, *(f"a_rather_long_name_for_trait_{place}" for place in range(1, targets))]
    truth = pl.DataFrame({name: random.integers(1, 6, 100) for name in names})
    judge = truth.select(pl.all() + random.integers(-1, 2, 100)).with_row_index("id")
    truth = truth.with_row_index("id").with_columns(kind=pl.Series([HOSTILE, "other"] * 50))
    ordinate.evaluate(judge, truth, targets=names, subgroup="kind", report=tmp_path / "r.html")
    for width in (1300, 360):
        check(page, tmp_path / "r.html", width)
    assert page.locator(".verdicts b").count() == page.locator(".heat").count() == targets
    assert page.locator(".verdicts circle").first.bounding_box()["width"] > 5


@pytest.fixture
def hostile(fit, simulate):
    table = (
        simulate(60)
        .rename({"quality": f"={HOSTILE}"})
        .with_columns(answer=f"=cmd|{HOSTILE}. " + pl.col("answer"), id="=1+" + pl.col("id"))
    )
    return table, fit(table, targets=f"={HOSTILE}")


def test_a_fits_report_and_explanation_keep_text_as_text(page, command, hostile, tmp_path):
    table, run = hostile
    table.head(2).write_csv(tmp_path / "t.csv")
    assert command("explain", run.path, tmp_path / "t.csv", "--out", tmp_path / "why.html")[0] == 0
    for file in (run.path / "report.html", tmp_path / "why.html"):
        check(page, file, 360)
    assert page.locator(".text mark").count() == 4


def test_nothing_in_a_review_runs_in_a_spreadsheet(hostile):
    review = pl.read_csv(hostile[1].path / "review.csv")
    assert all(review[name].str.starts_with("'=").all() for name in ("id", "target", "text"))
