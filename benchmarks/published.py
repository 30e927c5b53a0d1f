"""The published QUEST recipes: scored with a small encoder, and run briefly with their own."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from holdout import report
from networks import SMALL, Split
from safetensors.numpy import load_file
from sets import SETS, parser

import ordinate
from ordinate.encoders.fetch import fetch_encoder
from ordinate.recipe import load_recipe

RECIPES = ["quest-trio", "quest-siamese", "quest-ranked"]
ROWS = 2000


@contextmanager
def scratch_run(recipe):
    """The options that fit a recipe with the small encoder, in a folder that is then deleted."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "recipe.toml")
        file.write_text(recipe.to_toml())
        yield {"recipe": file, "out": Path(folder, "run"), "encoder": SMALL}


def scores(data, name):
    """Each member trains one fold. The rows that it holds out teach the decoder."""
    quest = SETS["quest"]
    rated, held_out = quest.split(pl.read_csv(data / quest.file))
    recipe = load_recipe(name)
    recipe = recipe.with_members([member.changed(folds=(1,)) for member in recipe.members])
    with scratch_run(recipe) as options:
        report(name, quest, rated.sample(ROWS, seed=0), held_out, **options)


def short(data, name):
    """Two easy targets of 400 rows with short texts, out of three folds."""
    quest = SETS["quest"]
    table = pl.read_csv(data / quest.file).sample(400, seed=0)
    table = table.with_columns(pl.col("question_body", "answer").str.head(120))
    easy = {"targets": "*_type_instructions", "fold": None, "folds": 3}
    with scratch_run(load_recipe(name)) as options:
        metrics = ordinate.fit(table, **quest.options | easy | options).metrics
    print(f"{name}: undecoded {metrics['raw']:.3f}, decoded {metrics['score']:.3f}", flush=True)


def two_steps(data, name):
    split = Split(data, "quest", 2, 0)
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
    checks = {"scores": scores, "short": short, "steps": two_steps}
    arguments = parser(__doc__)
    arguments.add_argument("check", choices=checks)
    arguments.add_argument("--recipes", nargs="+", default=RECIPES, choices=RECIPES)
    given = arguments.parse_args()
    for recipe in given.recipes:
        checks[given.check](given.data, recipe)
