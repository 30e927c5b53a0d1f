"""The network and its training loop. Each part has a test that fails if it does nothing."""

import time

import numpy as np
import polars as pl
import pytest
import torch
from safetensors.numpy import load_file
from tiny import KINDS, SLIDING, compute_in, write_encoder, write_overflowing

from ordinate import OrdinateError
from ordinate.controls import Controls
from ordinate.encoders import openvino_backend
from ordinate.encoders.backbone import load_backbone, load_for_training
from ordinate.encoders.device import is_crowded
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.tokens import CODE, MATH
from ordinate.encoders.torch_backend import batches_for
from ordinate.features.store import FeatureStore
from ordinate.features.toolkit import Toolkit
from ordinate.inputs.inputs import Schema
from ordinate.inputs.reading import read_inputs
from ordinate.io.read import read_table
from ordinate.members.network import learner
from ordinate.members.network.kind import Network
from ordinate.members.network.learner import FineTuner
from ordinate.members.network.sequences import masked, tower_sequences
from ordinate.members.training_set import TrainingSet
from ordinate.metrics.agreement import agreement
from ordinate.neural import attention, loop
from ordinate.neural.rater import Rater
from ordinate.neural.schedule import plan_steps
from ordinate.neural.token_pools import LearnedPool, MeanPool
from ordinate.scale import Scale
from ordinate.settings.sections import Reading
from ordinate.settings.training import Training

SCHEMA = Schema(texts=("question", "answer"), categories=("noise",))
APART = [{"texts": [1]}, {"texts": [2]}]
LAYER = "network/encoders.0.backbone.encoder.layer.{}.output.dense.weight"


class Bench:
    """A network on a simulated table, without the rest of a fit."""

    def __init__(self, folder, table, training=None, **settings):
        training = {"epochs": 1, "rate": 1e-3, "head_rate": 1e-2} | (training or {})
        self.member = Network(
            kind="network", encoder="tiny", training=training, **{"features": False} | settings
        )
        self.encoder = fetch_encoder(str(folder))
        self.table = table
        self.store = self.read(table)

    def read(self, table):
        return FeatureStore(
            read_inputs(read_table(table, Reading()), SCHEMA),
            ("quality", "noise"),
            Toolkit({"tiny": FrozenEncoder(self.encoder, "cpu")}),
        )

    def train(self, controls=None):
        ratings, rows = (
            self.table["quality", "noise"].to_numpy().astype(float),
            np.arange(len(self.table)),
        )
        examples = TrainingSet(rows, ratings, np.ones(ratings.shape), rows, controls or Controls(0))
        self.member.prepare(self.store)
        return self.member.train(self.store, examples, [[Scale(1, 5)], [Scale(1, 3)]])

    def predict(self, state, table=None):
        store = self.store if table is None else self.read(table)
        return self.member.predict(store, np.arange(len(store.inputs)), state)

    def scores(self):
        return self.predict(self.train())

    def tokens(self, question, answer):
        store = self.read(
            self.table[:1].with_columns(question=pl.lit(question), answer=pl.lit(answer))
        )
        (tower,) = self.member.towers
        (sequence,), _ = tower_sequences(store, self.member, tower, tower.crop)
        return [self.encoder.marked_tokenizer.id_to_token(each) for each in sequence.ids]

    def moved(self, state, layer):
        before = load_file(self.encoder.folder / "model.safetensors")[
            f"encoder.layer.{layer}.output.dense.weight"
        ]
        return np.abs(state[LAYER.format(layer)] - before.astype(np.float16)).mean(dtype=float)


@pytest.fixture
def bench(encoder, simulate):
    return lambda rows=48, folder=encoder, **settings: Bench(folder, simulate(rows), **settings)


@pytest.mark.parametrize("tuned_layers", [None, 2])
@pytest.mark.parametrize("kind", KINDS)
def test_every_backbone_learns_whole_or_from_cached_lower_layers(
    bench, encoders, simulate, kind, tuned_layers
):
    network = bench(
        96,
        encoders(kind),
        towers=[{"texts": "last"}],
        training={"epochs": 4, "tuned_layers": tuned_layers},
    )
    state, new = network.train(), simulate(60, seed=1)
    scores = network.predict(state, new)
    assert agreement("spearman", new["quality"].to_numpy(), scores[:, 0]) > 0.7
    assert network.predict(state, new[:1]) == pytest.approx(
        scores[:1], abs=0.02 * new["quality"].std()
    )


@pytest.mark.parametrize(("depth", "tuned_layers"), [(1, 1), (0.67, 1), (0.67, 0)])
@pytest.mark.parametrize("kind", KINDS)
def test_cached_lower_layers_compute_what_the_whole_encoder_does(
    bench, encoders, kind, depth, tuned_layers
):
    layout = {"folder": encoders(kind), "depth": depth}
    cut = bench(training={"tuned_layers": tuned_layers}, **layout)
    state = cut.train()
    assert bench(**layout).predict(state) == pytest.approx(cut.predict(state), abs=0.02)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("albert", {"embedding_size": 16}), ("longformer", {"attention_window": [4] * 3})],
)
def test_an_encoder_that_cannot_be_cut_is_tuned_whole_or_refused(bench, tmp_path, kind, settings):
    write_encoder(tmp_path, kind, **settings)
    assert any("encoders" in name for name in bench(16, tmp_path).train())
    with pytest.raises(OrdinateError, match=f"only some layers of {kind}"):
        bench(16, tmp_path, training={"tuned_layers": 1}).train()


def test_the_first_deberta_runs_where_others_use_16_bits(bench, tmp_path, monkeypatch):
    compute_in(torch.bfloat16, monkeypatch)
    assert np.ptp(bench(16, write_encoder(tmp_path, "deberta")).scores()[:, 0]) > 0


def test_layers_above_the_depth_are_neither_trained_nor_shipped(bench):
    state = bench(depth=0.67, training={"tuned_layers": 1}).train()
    assert [LAYER.format(layer) in state for layer in range(3)] == [False, True, False]


def test_learned_pooling_learns_on_frozen_layers_and_rates_each_row_alone(bench, simulate):
    network = bench(
        96,
        towers=APART,
        depth=0.67,
        pooling="learned",
        training={"epochs": 4, "tuned_layers": 0},
    )
    state, new = network.train(), simulate(60, seed=1)
    assert not any("encoders" in name for name in state)
    scores = network.predict(state, new)
    assert agreement("spearman", new["quality"].to_numpy(), scores[:, 0]) > 0.7
    assert network.predict(state, new[:1]) == pytest.approx(
        scores[:1], abs=0.02 * new["quality"].std()
    )


def test_learned_pooling_ignores_padding_and_the_scale_of_a_dimension():
    torch.manual_seed(0)
    pool, tokens = LearnedPool(4), torch.randn(1, 9, 4)
    tokens[..., 3] = 1  # one that never varies
    is_real = torch.arange(9)[None] < 6
    pool.standardise(tokens[is_real])
    unpadded = pool([tokens[:, :6]], is_real[:, :6])
    stretched = tokens * torch.tensor([100, 1, 1, 1]) + 5
    pool.standardise(stretched[is_real])
    assert torch.allclose(pool([stretched], is_real), unpadded, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "settings", "backend"),
    [
        ("modernbert", SLIDING, ""),
        ("deberta-v2", {"conv_kernel_size": 3, "max_position_embeddings": 1024}, "torch"),
    ],
)
def test_cached_lower_layers_hold_for_a_long_tower(
    bench, simulate, tmp_path, monkeypatch, kind, settings, backend
):
    monkeypatch.setenv("ORDINATE_BACKEND", backend)
    monkeypatch.setitem(openvino_backend._SETTINGS, "INFERENCE_PRECISION_HINT", "f32")
    compute_in(None, monkeypatch)
    frozen = 2 if kind == "modernbert" else 1  # through the first window, or the convolution
    tower = {"folder": write_encoder(tmp_path, kind, **settings), "towers": [{"tokens": 600}]}
    cut = bench(16, training={"tuned_layers": 3 - frozen}, **tower)
    state = cut.train()
    state["network/head.weight"] *= 10  # so that the scores show the vectors
    long = simulate(3)[:1].with_columns(answer=pl.lit("good " * 300 + "bad water " * 200))
    assert cut.predict(state, long) == pytest.approx(bench(**tower).predict(state, long), abs=1e-3)


@pytest.mark.parametrize("tuned_layers", [None, 1])
def test_a_network_that_overflows_in_float16_predicts_as_in_float32(
    bench, tmp_path, monkeypatch, tuned_layers
):
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    compute_in(torch.float16, monkeypatch)
    network = bench(16, write_overflowing(tmp_path), training={"tuned_layers": tuned_layers})
    state = network.train()
    scores = network.predict(state)
    compute_in(None, monkeypatch)
    assert scores == pytest.approx(network.predict(state, network.table), abs=1e-5)


@pytest.mark.parametrize(
    "part",
    [
        {"pooling": "first"},
        {"pooling": "learned"},
        {"depth": 0.67},
        {"pooled_layers": 3},
        {"dropout": 0.3},
        {"loss": "mse"},
        {"mask_share": 0.2},
        {"rank_targets": True},
        {"training": {"clip": 1e-7}},
        {"training": {"warmup": 3}},
        {"training": {"weight_decay": 50}},
        {"training": {"encoder_dropout": "hidden"}},
        {"training": {"tune_embeddings": True}},
    ],
    ids=str,
)
def test_a_setting_changes_what_is_learned(bench, part):
    usual = bench().scores()
    assert np.array_equal(bench().scores(), usual)
    assert np.abs(bench(**part).scores() - usual).max() > 1e-4


@pytest.mark.parametrize(
    ("loss", "value"), [("mse", 1), ("bce", np.log(2)), ("both", np.log(2) + 0.25)]
)
def test_the_losses_of_an_output_of_0_for_a_target_of_1(bench, loss, value):
    assert FineTuner(bench(loss=loss).member, None)._losses(
        torch.zeros(1), torch.ones(1)
    ).item() == pytest.approx(value)


@pytest.mark.parametrize("kind", KINDS)
def test_the_backbone_that_trains_computes_what_transformers_does(encoders, kind, monkeypatch):
    monkeypatch.setattr(attention, "_SCORES_IN_CACHE", 1000)
    encoder = fetch_encoder(str(encoders(kind)))
    ids, mask = torch.randint(4, 30, (3, 20)), torch.arange(20) < torch.tensor([[20], [9], [15]])
    ours, theirs = (
        each(input_ids=ids, attention_mask=mask.long()).last_hidden_state[mask]
        for each in (load_for_training(encoder, "none", "cpu"), load_backbone(encoder))
    )
    assert torch.allclose(ours, theirs, atol=1e-5)


def test_attention_dropout_is_on_only_when_asked(bench):
    hidden, every = (
        bench(training={"encoder_dropout": which}).scores() for which in ("hidden", "all")
    )
    assert not np.array_equal(hidden, every)


def test_siamese_towers_share_weights_and_others_do_not(bench):
    separate = [tower | {"weights": str(tower)} for tower in APART]
    shared, own = (bench(towers=towers).train() for towers in (APART, separate))
    assert not any("encoders.1" in name for name in shared)
    assert not np.array_equal(own[LAYER.format(0)], own[LAYER.format(0).replace("s.0", "s.1")])


def test_a_product_has_one_weight_for_each_element_and_target(bench):
    joined, product = (
        bench(towers=APART, fusion=f).train()["network/head.weight"]
        for f in ("concatenate", "product")
    )
    assert (joined.shape, product.shape) == ((2, 64), (2, 32))
    rater = Rater([], [MeanPool(2)] * 2, torch.ones(1, 2), 0, product=True, dropout=0)
    first, second, none = torch.tensor([[2.0, 3]]), torch.tensor([[5.0, 7]]), torch.zeros(1, 0)
    assert torch.allclose(rater([first, second], none), rater.head(torch.tensor([[10.0, 21]])))


def test_a_split_tower_reaches_only_its_targets(bench):
    network = bench(towers=[APART[0] | {"targets": "noi*"}, APART[1] | {"targets": "quality"}])
    state = network.train()
    changed = network.predict(
        state, network.table.with_columns(question=pl.lit("good"))
    ) - network.predict(state)
    assert not changed[:, 0].any()
    assert changed[:, 1].any()


def test_categorical_features_reach_the_head(bench):
    network = bench(features=True, training={"epochs": 6, "head_rate": 0.05})
    state, new = network.train(), network.table.with_columns(pl.col("noise").reverse())
    assert agreement("spearman", new["noise"].to_numpy(), network.predict(state, new)[:, 1]) > 0.6


def test_rank_targets_are_average_ranks_from_0_to_1(bench, monkeypatch):
    network, training_sets = bench(4, rank_targets=True), []
    network.table = network.table.with_columns(quality=pl.Series([1, 2, 2, 5]))
    monkeypatch.setattr(
        Network, "train_scaled", lambda self, store, examples: training_sets.append(examples) or {}
    )
    network.train()
    assert training_sets[0].targets[:, 0].tolist() == [0, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("crop", "kept"),
    [
        ("start", {"good", "the"}),
        ("end", {"the", "bad"}),
        ("middle", {"the", "river"}),
        ("ends", {"good", "the", "bad"}),
    ],
)
def test_each_crop_keeps_its_part(bench, crop, kept):
    text = "good " + "the " * 30 + "river " + "the " * 30 + "bad"
    tokens = bench(towers=[{"texts": [2], "tokens": 16, "crop": crop}]).tokens("", text)
    assert (len(tokens), set(tokens[1:-1])) == (16, kept)


def test_a_whole_text_gets_its_room_first(bench):
    for whole, count in (([], 10), ([1], 15)):
        tokens = bench(towers=[{"tokens": 23, "whole": whole}]).tokens("good " * 15, "bad " * 40)
        assert (tokens.count("good"), tokens.count("bad")) == (count, 20 - count)


def test_averaged_crops_are_the_mean_of_each(bench):
    state = bench(towers=[{"tokens": 16}]).train()
    each = [
        bench(towers=[{"tokens": 16, "crop": crop}]).predict(state) for crop in ("start", "end")
    ]
    assert not np.allclose(*each)
    assert bench(towers=[{"tokens": 16}], average_crops=["start", "end"]).predict(
        state
    ) == pytest.approx(np.mean(each, axis=0))


def test_math_and_code_become_one_token_each(bench):
    texts = "the $x = y$", "int x = ( y ) ;\nreturn ( x ) ;"
    assert bench(math=True, code=True).tokens(*texts) == [
        "[CLS]",
        "the",
        MATH,
        "[SEP]",
        CODE,
        "[SEP]",
    ]
    assert not {MATH, CODE} & set(bench().tokens(*texts))


@pytest.mark.parametrize("instead", ["padding", "random"])
def test_masking_replaces_its_share_of_the_texts_tokens(bench, instead):
    network = bench(150, mask_share=0.2, mask_with=instead)
    sequences, _ = tower_sequences(network.store, network.member, network.member.towers[0], "ends")
    before, after = (
        np.concatenate([each.ids for each in some])
        for some in (sequences, masked(sequences, network.member, network.encoder, 0))
    )
    special = np.isin(before, [0, 2])
    assert (before == after)[special].all()
    assert (before != after)[~special].mean() == pytest.approx(0.2, abs=0.03)
    assert (set(after[before != after]) == {1}) == (instead == "padding")


def test_head_epochs_leave_the_encoder_alone_until_they_are_over(bench):
    head_only, both = (bench(training={"head_epochs": 1, "epochs": epochs}) for epochs in (0, 1))
    assert head_only.moved(head_only.train(), 2) == 0 < both.moved(both.train(), 2)
    assert not np.array_equal(both.scores(), bench().scores())


def test_frozen_layers_are_neither_trained_nor_stored(bench):
    state = bench(training={"tuned_layers": 1}).train()
    assert [LAYER.format(layer) in state for layer in range(3)] == [False, False, True]


def test_lower_layers_learn_at_their_decayed_rate(bench):
    network = bench(training={"layer_decay": 0.3})
    state = network.train()
    assert network.moved(state, 0) / network.moved(state, 2) == pytest.approx(0.09, rel=0.5)


def test_the_rate_warms_up_and_then_falls():
    steps = plan_steps(np.arange(12), Training(epochs=1, batch=1, accumulate=2, warmup=2), seed=0)
    assert [step.rate for step in steps] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert sorted(np.concatenate([step.rows for step in steps])) == list(range(12))


def descend(loss=None, controls=None, **training):
    """Train one weight from 0 on a loss that falls as it rises: each step adds the rate."""
    module = torch.nn.Linear(1, 1, bias=False)
    module.weight.data.zero_()
    settings = Training(
        **{"epochs": 1, "batch": 2, "head_rate": 1, "warmup": 0, "weight_decay": 0} | training
    )

    def total(rows, _):
        return -module.weight.sum() * len(rows) * (loss(rows) if loss else 1)

    return loop.optimise(module, {}, total, np.ones(8), settings, "cpu", controls or Controls(0))[
        "weight"
    ].item()


def test_weight_averaging_keeps_the_mean_of_the_last_steps():
    assert descend() == pytest.approx(1 + 0.75 + 0.5 + 0.25)
    assert descend(average_last=0.5) == pytest.approx((2.25 + 2.5) / 2)


def test_accumulation_makes_one_step_of_several_batches():
    sizes = []
    assert descend(lambda rows: sizes.append(len(rows)) or 1, accumulate=2) == pytest.approx(
        1 + 0.5
    )
    assert sizes == [2] * 4


def test_running_out_of_memory_shrinks_the_batch_and_changes_nothing_else():
    def within(most):
        def loss(rows):
            if len(rows) > most:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return 1

        return loss

    assert descend(within(1), batch=4) == pytest.approx(descend(batch=4))
    with pytest.raises(OrdinateError, match="even one row"):
        descend(within(0))


def test_a_step_is_one_pass_on_a_gpu_whatever_its_lengths(bench):
    backbone = load_backbone(bench().encoder)
    lengths = np.geomspace(10, 512, 16).astype(int).tolist()
    assert len(batches_for(backbone, lengths, "cuda")) == 1
    assert len(batches_for(backbone, lengths, "cpu")) > 4


@pytest.mark.parametrize(("held", "moves"), [(2, 0), (6, 1)])
def test_weights_leave_a_gpu_only_where_it_is_crowded(bench, monkeypatch, held, moves):
    network, moved = bench(), []
    state = network.train()
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (12 - held, 12))
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda: held)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: held)
    monkeypatch.setattr(learner, "is_crowded", lambda _: is_crowded("cuda"))
    monkeypatch.setattr(Rater, "cpu", lambda rater: moved.append(rater))
    network.predict(state)
    assert len(moved) == moves


def test_a_loss_that_is_not_finite_is_a_clear_error():
    with pytest.raises(OrdinateError, match="not finite at step 1"):
        descend(lambda rows: float("nan"))


def test_training_stops_at_the_deadline():
    assert descend(controls=Controls(0, deadline=time.monotonic())) == pytest.approx(1)


def test_training_resumes_from_its_checkpoint_to_the_same_weights(bench, tmp_path, monkeypatch):
    settings = {
        "mask_share": 0.1,
        "dropout": 0.1,
        "training": {"epochs": 2, "head_epochs": 1, "average_last": 0.8},
    }
    whole, steps, gradients = bench(**settings).train(), [], loop._gradients

    def counted(*arguments):
        steps.append(None)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return gradients(*arguments)

    monkeypatch.setattr(loop, "_gradients", counted)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    controls = Controls(0, checkpoint=tmp_path / "checkpoint")
    with pytest.raises(KeyboardInterrupt):
        bench(**settings).train(controls)
    np.testing.assert_equal(bench(**settings).train(controls), whole)
    assert len(steps) == 9 + 1
