"""Every setting of a run. Presets and the published systems are files of these settings."""

from ordinate.recipe.data import Columns, DecoderName, Decoding, Metric, Reading, Rule
from ordinate.recipe.members import (
    AnyMember,
    Crop,
    Device,
    Folded,
    Frozen,
    History,
    Network,
    Ngrams,
    Tagger,
    Tower,
    Training,
    Trees,
    View,
    view_columns,
)
from ordinate.recipe.output import Output
from ordinate.recipe.whole import PRESETS, Recipe, bundled_recipes, load_recipe

__all__ = [
    "PRESETS",
    "AnyMember",
    "Columns",
    "Crop",
    "DecoderName",
    "Decoding",
    "Device",
    "Folded",
    "Frozen",
    "History",
    "Metric",
    "Network",
    "Ngrams",
    "Output",
    "Reading",
    "Recipe",
    "Rule",
    "Tagger",
    "Tower",
    "Training",
    "Trees",
    "View",
    "bundled_recipes",
    "load_recipe",
    "view_columns",
]
