"""Tokens, windows and back ends."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import torch
from tiny import KINDS, SLIDING, compute_in, means, scale_weight, write_encoder, write_overflowing
from transformers import AutoModel

from ordinate import OrdinateError
from ordinate.encoders import openvino_backend
from ordinate.encoders.backbone import load_backbone
from ordinate.encoders.bands import Bands
from ordinate.encoders.config import first_layers, only_data, with_dropout
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.folder import Encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.onnx_backend import OnnxBackend
from ordinate.encoders.openvino_backend import NotConvertibleError, OpenVinoBackend
from ordinate.encoders.tokens import Template, Tokens, tokenize
from ordinate.encoders.torch_backend import TorchBackend
from ordinate.encoders.vector_cache import VectorCache
from ordinate.members.network.lower_states import LowerStates


def frozen(folder):
    return FrozenEncoder(fetch_encoder(str(folder)), "cpu")


def sequence(length):
    ids = np.sort(np.random.default_rng(length).integers(4, 37, length))
    return Tokens(ids.astype(np.int32), np.zeros(length, np.int8))


def reference(folder, *sequences):
    """For each sequence, [layers + 1, tokens, width] from transformers alone, in float32."""
    model = AutoModel.from_pretrained(folder).requires_grad_(False)
    outputs = (
        model(torch.tensor(s.ids[None]).long(), output_hidden_states=True) for s in sequences
    )
    return [torch.cat(each.hidden_states).numpy() for each in outputs]


def output(backend, tokens):
    ((_, batch),) = backend.run([tokens])
    return batch[0]


def error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.fixture
def exact(monkeypatch):
    """Both back ends compute in float32, whatever the processor."""
    compute_in(None, monkeypatch)
    monkeypatch.setitem(openvino_backend._SETTINGS, "INFERENCE_PRECISION_HINT", "f32")


@pytest.fixture(scope="module")
def sliding(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("sliding"), "modernbert", **SLIDING)


@pytest.mark.parametrize("backend", ["", "torch"])
@pytest.mark.parametrize("kind", KINDS)
def test_vectors_are_the_layer_means_of_transformers_in_any_batch(
    encoders, kind, backend, monkeypatch
):
    monkeypatch.setenv("ORDINATE_BACKEND", backend)
    encoder = frozen(encoders(kind))
    texts = ["good water " * 9, "river stone " * 10, ""]
    vectors = means(encoder, texts)
    on_cpu = OnnxBackend if kind in ("bert", "roberta", "xlm-roberta") else OpenVinoBackend
    assert isinstance(encoder.backend, TorchBackend if backend else on_cpu)
    ids = torch.tensor([encoder.encoder.tokenizer.encode(texts[0]).ids])
    types = {"token_type_ids": 2 * (ids == 0)} if kind == "xlnet" else {}
    with torch.no_grad():
        layers = AutoModel.from_pretrained(encoders(kind))(
            ids, output_hidden_states=True, **types
        ).hidden_states
    assert vectors[0] == pytest.approx(torch.cat(layers).mean(dim=1).ravel().numpy(), abs=0.03)


@pytest.mark.usefixtures("exact")
def test_openvino_keeps_a_sliding_window_at_every_length(sliding):
    backend = frozen(sliding).backend
    assert isinstance(backend, OpenVinoBackend)
    sequences = [sequence(length) for length in (2, 17, 150, 160, 161, 162, 321, 511, 512)]
    for tokens, wanted in zip(sequences, reference(sliding, *sequences), strict=True):
        assert error(output(backend, tokens), wanted) < 1e-4


@pytest.mark.usefixtures("exact")
def test_lower_layers_keep_a_window_that_only_a_long_tower_exceeds(tmp_path):
    reader = frozen(write_encoder(tmp_path, "modernbert", **SLIDING | {"local_attention": 1200}))
    reader.lower_layers(2, 512)  # a conversion for shorter towers must not be taken for it
    backend = reader.lower_layers(2, 900)
    assert isinstance(backend, OpenVinoBackend)
    sequences = [sequence(length) for length in (9, 900)]
    for tokens, wanted in zip(sequences, reference(tmp_path, *sequences), strict=True):
        assert error(output(backend, tokens), wanted[2]) < 1e-4


@pytest.mark.parametrize("threshold", [3, 400])
def test_a_conversion_that_is_right_at_only_some_lengths_is_refused(sliding, threshold):
    class Branching(torch.nn.Module):
        def forward(self, ids, types):
            return (ids + types).float() * (2 if ids.shape[1] > threshold else 1)

    with pytest.raises(NotConvertibleError, match="differ"):
        OpenVinoBackend(fetch_encoder(str(sliding)), Bands(((0,),), 512), Branching)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("deberta-v2", {"conv_kernel_size": 3}),
        ("convbert", {"conv_kernel_size": 5, "embedding_size": 32}),
        ("esm", {"token_dropout": True, "mask_token_id": 3}),
        ("opt", {"_remove_final_layer_norm": True, "ffn_dim": 48}),
    ],
)
def test_no_setting_that_shapes_an_encoder_is_lost(tmp_path, kind, settings):
    ours = load_backbone(fetch_encoder(str(write_encoder(tmp_path, kind, **settings))))
    ids = torch.arange(3, 30)[None]
    got, wanted = (
        model(ids, torch.ones_like(ids)).last_hidden_state
        for model in (ours, AutoModel.from_pretrained(tmp_path))
    )
    assert torch.allclose(got, wanted, atol=1e-5)


@pytest.mark.usefixtures("exact")
@pytest.mark.parametrize("kind", ["convbert", "fnet", "nystromformer"])
def test_an_encoder_that_would_read_padding_gets_none(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    write_encoder(tmp_path, kind, embedding_size=32, initializer_range=0.1)
    sequences = [sequence(20), sequence(18)]
    wanted = reference(tmp_path, *sequences)
    for places, batch in frozen(tmp_path).backend.run(sequences):
        assert error(batch[-1], wanted[places[-1]]) < 1e-5


def test_a_config_keeps_its_sizes_and_nothing_that_names_code():
    data = {"conv_kernel_size": 3, "kernel_sizes": [3, 5], "hidden_act": "gelu"}
    code = {
        "architectures": ["Model"],
        "auto_map": {"AutoModel": "file.Model"},
        "attn_implementation": "someone/kernel",
        "_attn_implementation_internal": "someone/kernel",
        "experts_implementation": "someone/kernel",
        "quantization_config": {"quant_method": "any"},
        "transformers_weights": "other.bin",
        "name_or_path": "someone/model",
        "kernel_config": {"Linear": "someone/kernel"},
        "conv_kernel": "someone/kernel",
        "use_kernels": 1,
    }
    assert only_data(data | code) == data
    layered = only_data({"per_layer_config": {"0": data | code, "1": data}})
    assert first_layers(layered, 1) == {"per_layer_config": {"0": data}}


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "yoso"},
        {"model_type": "bert", "per_layer_config": {"0": {"inner": {"model_type": "bert"}}}},
    ],
)
def test_an_encoder_that_would_download_more_is_refused(tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(OrdinateError, match="no plain text encoder"):
        load_backbone(Encoder(tmp_path))


def test_only_rates_of_dropout_are_turned_off():
    others = {"token_dropout": True, "backdrop_size": 4, "classifier_dropout": None}
    config = others | {"attn_pdrop": 0.1, "hidden_dropout_prob": 0.1}
    assert with_dropout(config, "all") == config
    assert with_dropout(config, "hidden") == config | {"attn_pdrop": 0}
    assert with_dropout(config, "none") == others | {"attn_pdrop": 0, "hidden_dropout_prob": 0}


def test_torch_runs_again_in_float32_what_overflows_in_float16(tmp_path, monkeypatch):
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    compute_in(torch.float16, monkeypatch)
    (wanted,) = reference(write_overflowing(tmp_path), sequence(40))
    assert error(output(frozen(tmp_path).backend, sequence(40)), wanted) < 1e-5


@pytest.mark.parametrize("overflowed", [np.nan, np.inf])
def test_openvino_runs_again_in_float32_what_overflows(sliding, monkeypatch, overflowed):
    usual = openvino_backend._output  # only ARM computes in float16, so its result is imitated
    monkeypatch.setattr(openvino_backend, "_output", lambda request: usual(request) + overflowed)
    sequences = [sequence(length) for length in range(5, 25)]  # more than run at once
    wanted = reference(sliding, *sequences)
    for (place,), batch in frozen(sliding).backend.run(sequences):
        assert error(batch[0], wanted[place]) < 1e-4


@pytest.mark.parametrize("backend", ["", "torch"])
def test_an_encoder_that_fails_in_float32_is_an_error_and_nothing_is_cached(
    tmp_path, monkeypatch, backend
):
    monkeypatch.setenv("ORDINATE_BACKEND", backend)
    folder = write_encoder(tmp_path / "encoder", "bert", num_hidden_layers=1)
    reader = frozen(scale_weight(folder, "encoder.layer.0.output.dense.weight", np.nan))
    with closing(VectorCache(tmp_path)) as cache:
        monkeypatch.setattr(cache, "put", None)
        with pytest.raises(OrdinateError, match="even in float32"):
            means(reader, ["good water"], cache)


def test_lower_states_beyond_float16_are_not_clipped(tmp_path, monkeypatch):
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")
    scale_weight(write_encoder(tmp_path, "bert"), "encoder.layer.0.output.LayerNorm.weight", 1e5)
    states = LowerStates(frozen(tmp_path).lower_layers(1), 32)
    states.keep([sequence(9)])
    assert error(states([sequence(9)])[0], reference(tmp_path, sequence(9))[0][1]) < 0.02


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
def test_texts_are_joined_as_the_tokenizer_joins_them(encoders, kind):
    tokenizer = frozen(encoders(kind)).encoder.tokenizer
    for texts in (["good water"], ["good water", "bad"]):
        expected = tokenizer.encode(*texts)
        joined = Template.of(tokenizer).wrap(tokenize(tokenizer, texts, 99, "ends")[0])
        assert (joined.ids.tolist(), joined.types.tolist()) == (expected.ids, expected.type_ids)


def test_a_long_text_is_read_in_windows_from_both_ends(encoder):
    reader = frozen(encoder)
    texts, cut = reader.texts(["good " + "the " * 100_000 + "bad", "the " * 100], 128)
    windows = [text.windows for text in texts]
    assert [[len(window.ids) for window in text] for text in windows] == [[64, 64], [52, 52]]
    assert cut.tolist() == [True, False]
    ends = windows[0][0].ids[1], windows[0][1].ids[-2]
    assert reader.encoder.tokenizer.decode(ends) == "good bad"


def test_a_literal_control_token_is_only_text(encoder):
    (ids,), _ = tokenize(frozen(encoder).encoder.tokenizer, ["good [SEP] bad"], 99, "ends")
    assert not np.isin(ids, [0, 2]).any()


def test_a_folder_that_holds_no_encoder_is_an_error(tmp_path):
    for name in (tmp_path, tmp_path / "absent"):
        with pytest.raises(OrdinateError, match="`encoder`"):
            fetch_encoder(str(name))


def test_openvino_is_loaded_without_its_telemetry():
    code = (
        "import ordinate.encoders.openvino_backend; from openvino.tools.ovc import telemetry_utils;"
        "print(telemetry_utils.tm.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith(
        "telemetry_stub\n"
    )
