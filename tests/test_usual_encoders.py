"""BERT, RoBERTa and DeBERTa-v3: read and run without torch, in floats and in int8."""

import json
import shutil

import numpy as np
import pytest
import sentencepiece
import torch
import transformers
from safetensors.numpy import load_file, save_file
from tiny import DEBERTA_V3, write_encoder

from ordinate import OrdinateError
from ordinate.encoders import backbone, pretrained, ranges
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.graph import IDS, feed
from ordinate.encoders.int8 import Int8Graph, _weight_steps
from ordinate.encoders.onnx_backend import OnnxBackend
from ordinate.encoders.ranges import with_ranges
from ordinate.encoders.tokens import MARKERS, Tokens

USUAL = {"bert": {}, "roberta": {}, "deberta-v2": DEBERTA_V3 | {"max_position_embeddings": 64}}
LENGTHS = [1, 2, 9, 9, 9, 17, 40, 64]


@pytest.fixture(scope="module", params=USUAL)
def usual(request, tmp_path_factory):
    """Its weights are large enough that attention matters, and no bias is zero."""
    kind = request.param
    folder = tmp_path_factory.mktemp(kind)
    file = write_encoder(folder, kind, initializer_range=0.15, **USUAL[kind]) / "model.safetensors"
    random = np.random.default_rng(0)
    weights = load_file(file)
    for name in (each for each in weights if weights[each].ndim == 1):
        weights[name] = weights[name] + random.normal(0, 0.2, len(weights[name])).astype("f")
    save_file(weights, file)
    return folder


@pytest.fixture
def sequences():
    random = np.random.default_rng(0)
    return [Tokens(random.integers(2, 37, n), np.arange(n) * 2 // n) for n in LENGTHS]


def outputs(backend, sequences):
    """[bands, all their tokens, width]"""
    found = {}
    for places, batch in backend.run(sequences):
        found |= zip(places, batch, strict=True)
    return np.hstack([found[place][:, : len(each.ids)] for place, each in enumerate(sequences)])


def error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def running(folder):
    return FrozenEncoder(fetch_encoder(str(folder)), "cpu")


def in_int8(folder):
    return FrozenEncoder(with_ranges(fetch_encoder(str(folder)), "cpu"), "cpu")


def test_the_graph_computes_what_transformers_does(usual, sequences):
    backend = running(usual).backend
    assert isinstance(backend, OnnxBackend)
    model = transformers.AutoModel.from_pretrained(usual).requires_grad_(False)
    segments = max(1, model.config.type_vocab_size)
    wanted = [
        model(
            torch.tensor(ids[None]),
            token_type_ids=torch.tensor(types[None] % segments),
            output_hidden_states=True,
        ).hidden_states
        for ids, types in sequences
    ]
    wanted = np.hstack([torch.cat(each).numpy() for each in wanted])
    assert error(outputs(backend, sequences), wanted) < 1e-5


def test_lower_layers_read_markers_as_torch_does(usual, monkeypatch):
    markers = map(running(usual).encoder.marked_tokenizer.token_to_id, MARKERS)
    sequences = [Tokens(np.array([0, 5, *markers, 2]), np.zeros(5, int))]
    ours = outputs(running(usual).lower_layers(2), sequences)
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    assert error(ours, outputs(running(usual).lower_layers(2), sequences)) < 0.02


def test_int8_is_close_to_floats_and_no_sequence_affects_another(usual, sequences):
    backend = in_int8(usual).backend
    together = outputs(backend, sequences)
    assert 1e-4 < error(together, outputs(running(usual).backend, sequences)) < 0.05
    assert np.array_equal(together, np.hstack([outputs(backend, [each]) for each in sequences]))


def int8_product(tokens, weight, ranges):
    bias = np.zeros(len(weight), "f")
    graph = Int8Graph(None, {"m.weight": weight, "m.bias": bias}, {"m": ranges})
    session = graph.op.session(graph.dense(graph.op("Gather", tokens, IDS), ["m"]))
    [[got]] = session.run(None, feed([Tokens(np.arange(len(tokens)), np.zeros(len(tokens), int))]))
    return got


@pytest.mark.parametrize("width", [1, 7, 64, 1539])
@pytest.mark.parametrize("count", [1, 9])
def test_int8_does_not_overflow_on_the_largest_inputs_and_weights(width, count):
    """Weights that cancel in pairs get all eight bits, so any other pairing would overflow."""
    random = np.random.default_rng(0)
    cancelling = np.kron(random.choice([-1, 1], (16, width)), [1, -1])[:, :width]
    weight = np.vstack([cancelling, np.ones((1, width)), -np.ones((1, width))]).astype("f")
    tokens = np.ones((count, width), "f")
    got, wanted = int8_product(tokens, weight, np.ones(width, "f")), tokens @ weight.T
    np.testing.assert_allclose(got, wanted, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("width", [1, 7, 64])
def test_rounded_weights_use_all_the_room_that_a_cpu_without_vnni_has(width):
    weight = np.random.default_rng(0).standard_t(3, (500, width)).astype("f")
    rounded = np.rint(weight / _weight_steps(weight)[:, None])
    pairs = np.add.reduceat(rounded, np.arange(0, width, 2), axis=1)
    assert np.abs(rounded).max() <= 127
    assert 255 * np.abs(pairs).max() < 2**15
    assert np.abs(np.hstack([rounded, pairs])).max(axis=1).min() >= 126


def test_int8_copes_with_huge_channels_huge_tokens_and_zeros():
    random = np.random.default_rng(0)
    usual = np.where(np.arange(64) == 7, 100, 1).astype("f")
    sizes = np.array([0, 1e-3, 1, 1e4], "f")[:, None]
    tokens = random.uniform(-1, 1, (4, 64)).astype("f") * usual * sizes
    weight = random.normal(size=(48, 64)).astype("f") / usual
    got = int8_product(tokens, weight, usual)
    assert not got[0].any()
    assert max(map(error, got[1:], tokens[1:] @ weight.T, strict=True)) < 0.02


def test_an_encoder_stays_in_floats_where_int8_is_too_coarse_or_not_wanted(
    encoder, encoders, tmp_path, monkeypatch
):
    fetched = fetch_encoder(str(encoder))
    quick = with_ranges(fetched, "cpu")
    assert quick.fingerprint != fetched.fingerprint
    assert with_ranges(quick, "cuda") == fetched
    assert not with_ranges(fetch_encoder(str(encoders("xlnet"))), "cpu").ranges
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path))
    monkeypatch.setattr(ranges, "_MOST_ERROR", 1e-6)
    assert not with_ranges(fetched, "cpu").ranges


def test_a_checkpoint_is_copied_from_under_a_head_with_old_names_and_in_half_precision(
    encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(backbone, "import_unusual", None)
    wanted = load_file(fetch_encoder(str(encoder)).folder / "model.safetensors")
    stored = {"cls.predictions.bias": np.zeros(37, np.float32)}
    for name, each in wanted.items():
        name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        stored[f"bert.{name}"] = each.astype(np.float16)
    save_file(stored, shutil.copytree(encoder, tmp_path / "old") / "model.safetensors")
    got = load_file(fetch_encoder(str(tmp_path / "old")).folder / "model.safetensors")
    assert got.keys() == wanted.keys()
    assert all(got[name].dtype == np.float32 for name in got)
    assert all(np.allclose(got[name], wanted[name], atol=1e-3) for name in got)


def test_weights_that_only_torch_reads_still_run_as_a_graph(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "bf16")
    transformers.AutoModel.from_pretrained(encoder).bfloat16().save_pretrained(folder)
    assert in_int8(folder).encoder.ranges


@pytest.mark.parametrize(
    "setting",
    [{"hidden_act": "relu"}, {"is_decoder": True}, {"position_embedding_type": "relative_key"}],
)
def test_a_setting_that_the_graph_does_not_know_makes_an_encoder_unusual(tmp_path, setting):
    assert not fetch_encoder(str(write_encoder(tmp_path, "bert", **setting))).architecture


def test_weights_that_are_not_as_the_config_says_are_an_error(encoder, tmp_path):
    file = shutil.copytree(encoder, tmp_path / "deeper") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"num_hidden_layers": 4}))
    with pytest.raises(OrdinateError, match="lacks the weights"):
        fetch_encoder(str(file.parent))


def test_a_revision_is_pinned_and_no_telemetry_is_sent(encoder, tmp_path, monkeypatch):
    asked = set()

    def download(name, file, revision):
        asked.add((name, revision, pretrained.constants.HF_HUB_DISABLE_TELEMETRY))
        return encoder / file

    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path))
    monkeypatch.setattr(pretrained.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(pretrained, "hf_hub_download", download)
    assert fetch_encoder("some/model@refs/pr/3:2").facts.layers == 2
    assert asked == {("some/model", "refs/pr/3", True)}


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_file_that_was_cut_short_is_named(tmp_path, name):
    file = write_encoder(tmp_path, "bert") / name
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(OrdinateError, match=f"{name} cannot be read"):
        fetch_encoder(str(tmp_path))


def test_deberta_v3_is_read_as_microsoft_publishes_it(tmp_path):
    """With a model of sentencepiece's for a tokenizer, and weights that torch saved."""
    folder = write_encoder(tmp_path, "deberta-v2", **DEBERTA_V3)
    weights = load_file(folder / "model.safetensors")
    torch.save({k: torch.tensor(v) for k, v in weights.items()}, folder / "pytorch_model.bin")
    for name in ("model.safetensors", "tokenizer.json"):
        (folder / name).unlink()
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["good water", "bad water", "good wood", "a bad road"]),
        model_prefix=folder / "spm",
        vocab_size=20,
        hard_vocab_limit=False,
        minloglevel=2,
        **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3},
        **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
    )
    encoder = fetch_encoder(str(folder))
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spm.model")).encode("good water")
    assert encoder.tokenizer.encode("good water").ids == [1, *pieces, 2]
    assert isinstance(FrozenEncoder(encoder, "cpu").backend, OnnxBackend)


def test_a_run_says_which_encoders_are_in_int8(run, encoder):
    assert run.metrics["encoders"] == {str(encoder): "int8"}
