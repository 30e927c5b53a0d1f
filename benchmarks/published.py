"""A check that the published recipes run: whole with a small encoder, and in steps with their own.

The rows are too few for the scores to mean anything.
"""

import tempfile

import numpy as np
import polars as pl
from networks import SMALL, Split
from safetensors.numpy import load_file
from sets import SETS, parser

import ordinate
from ordinate.encoders.fetch import fetch_encoder
from ordinate.recipe import load_recipe

RECIPES = ["quest-trio", "quest-siamese", "quest-ranked"]


def end_to_end(data, name):
    options = {key: value for key, value in SETS["quest"].options.items() if key != "fold"}
    table, test = (
        pl.read_csv(data / "quest/train.csv")[:24],
        pl.read_csv(data / "quest/test.csv")[:10],
    )
    with tempfile.TemporaryDirectory() as out:
        run = ordinate.fit(table, out=out, recipe=name, encoder=SMALL, folds=2, **options)
        rated = run.predict(test, ratings_only=True)
    assert rated.shape == (10, 31)
    assert np.isfinite(rated.to_numpy()).all()
    print(f"{name}: fitted {len(run.metrics['members'])} members and predicted", flush=True)


def two_steps(split, name):
    for member in load_recipe(name).members:
        try:
            before = load_file(fetch_encoder(member.encoder).folder / "model.safetensors")
        except ordinate.OrdinateError:
            print(f"{name}: {member.encoder} could not be downloaded")
            continue
        training = member.training.changed(epochs=2, head_epochs=0, warmup=0)
        state, seconds = split.fit(member.changed(training=training))
        key = "encoder.layer.0.output.dense.weight"
        moved = np.mean(
            state[f"network/encoders.0.backbone.{key}"] != before[key].astype(np.float16)
        )
        assert moved > 0
        print(
            f"{name}: {member.encoder} took 2 steps in {seconds:.0f} s; {moved:.0%} of its lowest "
            "layer moved",
            flush=True,
        )


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    for recipe in RECIPES:
        end_to_end(data, recipe)
    for recipe in RECIPES:
        two_steps(Split(data, "quest", 2, 0), recipe)
