"""Tokens, windows and back ends."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from tiny import KINDS
from transformers import AutoModel

from ordinate import OrdinateError
from ordinate.encoders.fetch import fetch_encoder
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.tokens import Template, tokenize


def frozen(folder):
    return FrozenEncoder(fetch_encoder(str(folder)), "cpu")


@pytest.mark.parametrize("backend", ["openvino", "torch"])
@pytest.mark.parametrize("kind", KINDS)
def test_vectors_are_the_layer_means_of_transformers_in_any_batch(
    encoders, kind, backend, monkeypatch
):
    monkeypatch.setenv("ORDINATE_BACKEND", backend)
    encoder = frozen(encoders(kind))
    texts = ["good water " * 9, "river stone " * 10, ""]
    vectors, _ = encoder.vectors(texts, 64, "", None)
    ids = torch.tensor([encoder.encoder.tokenizer.encode(texts[0]).ids])
    types = {"token_type_ids": 2 * (ids == 0)} if kind == "xlnet" else {}
    with torch.no_grad():
        layers = AutoModel.from_pretrained(encoders(kind))(
            ids, output_hidden_states=True, **types
        ).hidden_states
    assert vectors[0] == pytest.approx(torch.cat(layers).mean(dim=1).ravel().numpy(), abs=0.03)


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
def test_texts_are_joined_as_the_tokenizer_joins_them(encoders, kind):
    tokenizer = frozen(encoders(kind)).encoder.tokenizer
    for texts in (["good water"], ["good water", "bad"]):
        expected = tokenizer.encode(*texts)
        joined = Template.of(tokenizer).wrap(tokenize(tokenizer, texts, 99, "ends")[0])
        assert (joined.ids.tolist(), joined.types.tolist()) == (expected.ids, expected.type_ids)


def test_a_long_text_is_read_in_windows_from_both_ends(encoder):
    reader = frozen(encoder)
    windows, cut = reader.windows(["good " + "the " * 100_000 + "bad", "the " * 100], 128)
    assert [[len(window.ids) for window in text] for text in windows] == [[64, 64], [52, 52]]
    assert cut.tolist() == [True, False]
    ends = windows[0][0].ids[1], windows[0][1].ids[-2]
    assert reader.encoder.tokenizer.decode(ends) == "good bad"


def test_a_literal_control_token_is_only_text(encoder):
    (ids,), _ = tokenize(frozen(encoder).encoder.tokenizer, ["good [SEP] bad"], 99, "ends")
    assert not np.isin(ids, [0, 2]).any()


def test_a_folder_that_holds_no_encoder_is_an_error(tmp_path):
    for name in (tmp_path, tmp_path / "absent"):
        with pytest.raises(OrdinateError, match="--encoder"):
            fetch_encoder(str(name))


def test_openvino_is_loaded_without_its_telemetry():
    code = (
        "import ordinate.encoders.openvino_backend; from openvino.tools.ovc import telemetry_utils;"
        "print(telemetry_utils.tm.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith(
        "telemetry_stub\n"
    )
