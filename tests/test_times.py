"""Times as people write them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from logs import FLAGS, course

import ordinate
from ordinate import OrdinateError
from ordinate.events.times import Clock
from ordinate.tables.table import Table


def read(cells, *settings):
    table, clock = (
        Table("log", pl.DataFrame({"t": cells}), np.arange(2, len(cells) + 2)),
        Clock(*settings),
    )
    clock.settle_order([table], "t")
    return pl.Series(clock.read(table, "t").utc).cast(pl.Datetime("us")).to_list()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-14T15:04:00Z",
        "2024-03-14 15:04:00.000",
        "2024-03-14T16:04+01:00",
        "2024-03-14 10:04:00 -0500",
        "2024-03-14 20:34:00 UTC+5:30",
        "2024/3/14 15:04",
        "14/03/2024 15:04",
        "3/14/24 3:04 PM",
        "14.03.2024, 15:04:00",
        "14-Mar-2024 15:04",
        "Thu, 14 Mar 2024 15:04:00 GMT",
        "March 14th, 2024 at 3:04 p.m.",
        "14/Mar/2024:15:04:00 +0000",
        "1710428640",
        "202403141504",
        20240314150400,
        1710428640000,
        datetime(2024, 3, 14, 15, 4, tzinfo=UTC),
    ],
)
def test_spellings_of_one_time(cell):
    assert read([cell]) == [datetime(2024, 3, 14, 15, 4)]


def test_the_clocks_going_back_keeps_the_true_order():
    first, second = read(["2024-10-27T02:50+02:00", "2024-10-27T02:10+01:00"])
    assert (second - first).total_seconds() == 20 * 60


def test_one_clear_date_or_the_flag_settles_the_order():
    assert (
        read(["01/02/2024", "13/02/2024"])[0]
        == read(["01/02/2024"], "day-first")[0]
        == datetime(2024, 2, 1)
    )
    assert read(["01/02/2024", "2024-01-02", "20240102"], "%m/%d/%Y") == [datetime(2024, 1, 2)] * 3
    assert read(["01/03/24"], "%d/%m/%Y") == [datetime(2024, 3, 1)]
    assert read(["2024_03_01 10.5+0200"], "%Y_%m_%d %H.%M%z") == [datetime(2024, 3, 1, 8, 5)]
    assert read(["1.3.2024 0:0:1.5"], "%d.%m.%Y %H:%M:%S.%f")[0].microsecond == 500_000
    assert read(["1-Mar-24"], "day-first") == [datetime(2024, 3, 1)]
    assert read([45352.25], "excel") == [datetime(2024, 3, 1, 6)]
    assert read([1.5], "days") == [datetime(1970, 1, 2, 12)]
    assert read(["2024-07-01 12:00"], None, "Europe/Paris") == [datetime(2024, 7, 1, 10)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "day or the month first"),
        (["13/02/2024", "02/13/2024"], "row 3.* is not day-first"),
        (["14/03/24", "15/03/24"], "day or the year first"),
        (["24-Jun-10"], "the day or the year first"),
        (["2406101030"], "a date or a count"),
        (["2024-02-30"], "is not a time"),
        (["2024-02-01", ""], "an empty cell is not a time"),
        (["60"], "no unit"),
        (["2024-02-01 10:00", "2024-02-01 10:00+02:00"], "time_zone="),
    ],
)
def test_an_unclear_time_is_refused(cells, message):
    with pytest.raises(OrdinateError, match=message):
        read(cells)


def test_a_time_that_the_clocks_skipped_and_a_duration():
    assert read(["2024-03-31 02:30"], None, "Europe/Paris") == [datetime(2024, 3, 31, 1, 30)]
    assert read([timedelta(2)]) == [datetime(1970, 1, 3)]


def test_the_order_that_a_fit_found_is_saved_with_the_model(tmp_path):
    table, log = course(40)
    written = log.with_columns(pl.col("when").dt.strftime("%d/%m/%Y %H:%M"))
    (tmp_path / "trees.toml").write_text("members = [{kind = 'trees', most_trees = 100}]")
    run = ordinate.fit(
        table, events=written, out=tmp_path / "run", recipe=tmp_path / "trees.toml", **FLAGS
    )
    unclear = log["when"].dt.day() <= 12
    assert run.predict(table, events=written.filter(unclear)).equals(
        run.predict(table, events=log.filter(unclear))
    )
