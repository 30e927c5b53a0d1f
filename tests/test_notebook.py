"""The Python API, as it meets someone in a notebook."""

import json

import polars as pl
import pytest

import ordinate
from ordinate import OrdinateError

TABLE = pl.DataFrame(
    {"id": range(40), "system": ["a", "b"] * 20, "y": [1, 3, 2, 4] * 10, "judge": [1, 4, 2, 5] * 10}
)


def test_figures_are_a_dict_that_shows_itself_as_a_table():
    figures = ordinate.evaluate(TABLE, targets="y", prediction="judge")
    assert json.loads(json.dumps(figures))["targets"]["y"]["exact"] == 0.5
    assert repr(figures).startswith("target | rows |")


def test_a_keyword_that_would_do_nothing_is_refused(run, simulate):
    with pytest.raises(OrdinateError, match='no option "weight"'):
        ordinate.summarise(TABLE, by="system", targets="y", weight="id")
    with pytest.raises(OrdinateError, match='Did you mean "interval"'):
        run.predict(simulate(3), intervals=0.9)


def test_systems_are_summarised_by_a_column_of_another_name():
    judged, options = TABLE.drop("y"), {"by": "system", "targets": "y", "prediction": "judge"}
    for truth, mean in ((None, 4.5), (TABLE.drop("judge"), 3.5)):
        target = ordinate.summarise(judged, truth, **options)["targets"]["y"]
        assert target["systems"]["b"]["mean"] == pytest.approx(mean)


def test_a_decoder_refuses_ratings_off_its_scale_and_points_out_reversed_scores(capsys):
    with pytest.raises(OrdinateError, match="off the scale"):
        ordinate.fit_decoder(TABLE["judge"], 10 * TABLE["y"], levels="1..5")
    decoder = ordinate.fit_decoder(-TABLE["judge"], TABLE["y"])
    assert "other way round" in capsys.readouterr().err
    assert repr(decoder) == "<Calibration: rates 1 to 4 in steps of 1>"
