"""Each limit names itself. benchmarks/limits.py times the refusals at their real sizes."""

import pytest
from logs import FLAGS, course

import ordinate
from ordinate import OrdinateError, limits


@pytest.mark.parametrize("suffix", ["csv", "ndjson", "parquet"])
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("RATED_ROWS", 50, r"Rows in .*table"),
        ("EVENTS", 1000, r"Rows in .*log"),
        ("EVENTS_OF_ONE", 20, "Events of"),
    ],
)
def test_too_many_rows_or_events(monkeypatch, tmp_path, suffix, limit, value, message):
    files = [tmp_path / f"{name}.{suffix}" for name in ("table", "log")]
    for frame, file in zip(course(), files, strict=True):
        getattr(frame, f"write_{suffix}")(file)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(OrdinateError, match=f"{message}.* over the limit of {value:,}"):
        ordinate.fit(files[0], events=files[1], out=tmp_path / "run", **FLAGS)


def test_too_many_subgroups_or_rows_to_explain(run, simulate):
    table = simulate(1001)
    with pytest.raises(OrdinateError, match="limit of 200"):
        ordinate.evaluate(table, targets="quality", prediction="noise", subgroup="id")
    with pytest.raises(OrdinateError, match="limit of 1,000"):
        run.explain(table)
