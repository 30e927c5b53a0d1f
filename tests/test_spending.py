"""What the presets choose for a table, which is settled before any encoder is fetched."""

import logging
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from ordinate.dataset.dataset import load_dataset
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.errors import OrdinateError
from ordinate.fitting.plan import make_plan, requested_recipe
from ordinate.progress import log
from ordinate.recipe import load_recipe
from ordinate.settings.requests import FitRequest

PROSE = [
    "we",
    "think",
    "that",
    "this",
    "is",
    "what",
    "the",
    "people",
    "of",
    "our",
    "town",
    "would",
    "have",
    "wanted",
    "from",
    "their",
    "school",
]
SMALL, BASE, MINI, PAIRS = "e5-small-v2", "roberta-base", "all-MiniLM-L6-v2", "nli-deberta-v3-base"


def plan(rows, *lengths, words=PROSE, seconds=np.inf, **options):
    """For a table with a text column of each length, in words of about a token each."""
    random = np.random.default_rng(0)
    texts = {
        f"text{place}": [f"{' '.join(random.choice(words, length))} {row}" for row in range(rows)]
        for place, length in enumerate(lengths)
    }
    table = pl.DataFrame(texts | {"mark": random.integers(1, 5, rows)})
    request = FitRequest.of(table=table, out="unused", text=list(texts), targets="mark", **options)
    recipe = requested_recipe(request, seconds)
    dataset = load_dataset(table, None, recipe)
    return make_plan(recipe, dataset, request.encoder, "cpu", dataset.inputs)


def encoders(recipe):
    return [name.split("/")[-1] for name in recipe.encoder_names]


@pytest.mark.parametrize(
    ("size", "chosen"),
    [
        ((100, 400), [SMALL, BASE, MINI]),
        ((100, 20, 30), [SMALL, BASE, MINI, PAIRS]),
        ((100, 400, 60), [SMALL, BASE, MINI]),
        ((100, 2500), [SMALL, f"{BASE}:8", MINI]),
        ((100, 3500), [SMALL, f"{BASE}:6", MINI]),
        ((100, 5500), [SMALL, f"{BASE}:4"]),
        ((100, 7000), [SMALL]),
    ],
)
def test_the_default_spends_by_the_tokens_to_read(size, chosen):
    planned = plan(*size)
    assert encoders(planned) == chosen
    assert not any(
        member.most_tokens or getattr(member, "layer_choices", ()) for member in planned.members
    )


def test_a_named_preset_or_encoder_or_a_short_time_limit_brings_no_other_encoder():
    assert encoders(plan(40, 20, 30, seconds=60)) == [SMALL]
    assert encoders(plan(40, 20, 30, preset="fast")) == [SMALL]
    own = plan(40, 20, 30, encoder="my/own")
    assert encoders(own) == encoders(plan(100, 3500, encoder="my/own")) == ["own"]
    assert not any("entailment" in getattr(member, "reads", ()) for member in own.members)


def test_heads_learn_ranks_only_where_ranks_are_judged():
    ranked = {
        m.kind: m.rank_targets for m in plan(40, 9, preset="balanced", metric="spearman").members
    }
    assert ranked == {"linear": True, "kernel": True, "ngrams": True, "network": False}
    assert not any(member.rank_targets for member in plan(40, 9, metric="qwk").members)


def test_other_languages_get_no_english_pair_model():
    german = "wir denken dass die Menschen unserer Stadt von ihrer Schule mehr erwartet hätten"
    assert encoders(plan(40, 20, 30, words=german.split())) == [
        "paraphrase-multilingual-MiniLM-L12-v2",
        "xlm-roberta-base",
    ]


def test_each_preset_has_the_text_members_of_the_one_before():
    names = "fast", "auto", "balanced", "best"
    members = (
        {
            m.choices()[0].changed(most_tokens=None)
            for m in load_recipe(name).members
            if not m.reads_log
        }
        for name in names
    )
    assert all(fewer < more for fewer, more in pairwise(members))


@pytest.mark.parametrize(("length", "folds"), [(10, 5), (40, 2), (400, 2)])
def test_a_network_trains_the_folds_whose_cropped_tokens_it_can_afford(tmp_path, length, folds):
    network = "kind = 'network', encoder = 'x', towers = [{tokens = 40}], learned_tokens = 7000"
    (tmp_path / "r.toml").write_text(f"members = [{{{network}}}]")
    assert len(plan(100, length, recipe=tmp_path / "r.toml").members[0].folds) == folds


def test_a_fit_says_what_it_chose_and_how_fast_that_rates(fit, simulate, caplog, monkeypatch):
    monkeypatch.setattr(log, "propagate", True)
    with caplog.at_level(logging.INFO, "ordinate"):
        plan(100, 5500)
        fit(simulate(30))
    assert f"{BASE}:4. Left out, with so much to read: {MINI}." in caplog.text
    assert "s to rate 1,000 such rows." in caplog.text


def test_an_encoder_that_no_blend_uses_is_not_run(fit, simulate, tmp_path, monkeypatch):
    table = simulate(40).with_columns(judge="quality", same=1)
    heads = "{kind = 'linear', texts = []}, {kind = 'linear', encoder = 'x', reads = 'peaks'}"
    (tmp_path / "r.toml").write_text(f"members = [{heads}]")
    monkeypatch.setattr(
        "ordinate.calibration.blend._weights", lambda evidence, *_: np.eye(len(evidence.cross))[0]
    )
    run = fit(table, feature=["judge", "same"], recipe=tmp_path / "r.toml")
    assert any('from "same": every row' in note for note in run.metrics["notes"])
    monkeypatch.setattr(FrozenEncoder, "answers", lambda *_: pytest.fail("it was run"))
    assert run.predict(table)["quality"].to_list() == table["quality"].to_list()


def test_long_pairs_are_told_apart_from_a_large_table(caplog, monkeypatch):
    monkeypatch.setattr(log, "propagate", True)
    with caplog.at_level(logging.INFO, "ordinate"):
        plan(20, 400, 60)
    assert f"{MINI}. The texts are too long for {PAIRS}." in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("most_tokens = 100", "Raise their `most_tokens`"),
        ("most_tokens = 100, layer_choices = [3]", "two or more numbers"),
        ("layer_choices = [6, 3]", "needs most_tokens"),
    ],
)
def test_limits_that_cannot_work_are_named(tmp_path, settings, message):
    (tmp_path / "r.toml").write_text(f"members = [{{kind = 'linear', encoder = 'x', {settings}}}]")
    with pytest.raises(OrdinateError, match=message):
        plan(20, 30, recipe=tmp_path / "r.toml")


def test_a_networks_crop_is_no_loss_where_a_frozen_encoder_reads_the_text(fit, simulate, tmp_path):
    network = "{kind = 'network', encoder = 'x', towers = [{tokens = 16}], training = {epochs = 1}}"
    table = simulate(20).with_columns(pl.col("answer") + " water" * 20)
    for head, is_cut in (("{kind = 'ngrams'}", True), ("{kind = 'linear', encoder = 'x'}", False)):
        (tmp_path / "r.toml").write_text(f"members = [{head}, {network}]")
        run = fit(table, recipe=tmp_path / "r.toml", folds=2)
        assert ("cut" in (run.predict(table)["flags"][0] or "")) == is_cut
        assert any("too long" in note for note in run.metrics["notes"]) == is_cut
