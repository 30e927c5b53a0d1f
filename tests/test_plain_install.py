"""What works without the extra `torch`, and how the rest says that it needs it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from logs import FLAGS, course

import ordinate
from ordinate import OrdinateError, extras
from ordinate.encoders.device import choose_device
from ordinate.encoders.fetch import fetch_encoder

NEEDS_IT = r"needs Ordinate's extra `torch`.\n.*pip install '.\[torch\]'"
FIT_AND_RATE = """
import sys
import ordinate
from logs import FLAGS, course

encoder, folder = sys.argv[1:]
table, log = course(40)
table = table.with_columns(answer="good " + table["grade"].cast(str))
run = ordinate.fit(table, events=log, text="answer", encoder=encoder, out=folder, folds=2, **FLAGS)
print(len(ordinate.load(folder).predict(table, events=log)))
print({"torch", "transformers", "openvino"} & set(sys.modules))
"""


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.setitem(extras._MODULES, "torch", ["no_such_module"])


@pytest.fixture
def gpu(monkeypatch):
    """`choose_device` on a machine that has NVIDIA's driver."""
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    return choose_device.__wrapped__


def test_the_default_imports_no_torch_for_texts_and_events_from_an_empty_cache(
    encoder, tmp_path, monkeypatch
):
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path / "cache"))
    words = [sys.executable, "-c", FIT_AND_RATE, encoder, tmp_path / "run"]
    assert subprocess.check_output(words, cwd=Path(__file__).parent, text=True) == "40\nset()\n"


def test_a_preset_with_networks_is_refused_before_any_encoder_is_fetched(
    plain, simulate, tmp_path, monkeypatch
):
    monkeypatch.setattr("ordinate.fitting.fit.fetch_encoder", None)
    options = {"preset": "balanced", "out": tmp_path / "run"}
    with pytest.raises(OrdinateError, match=f"network.*{NEEDS_IT}"):
        ordinate.fit(simulate(30), text="answer", targets="quality", **options)
    table, log = course(30)
    with pytest.raises(OrdinateError, match=f"history member, which {NEEDS_IT}"):
        ordinate.fit(table, events=log, **FLAGS, **options)
    assert not options["out"].exists()


def test_a_saved_network_asks_for_the_extra_and_saved_heads_do_not(plain):
    folder = Path(__file__).with_name("format_1")
    assert len(ordinate.load(folder / "heads").predict(folder / "rows.parquet")) == 8
    with pytest.raises(OrdinateError, match=NEEDS_IT):
        ordinate.load(folder / "network")


def test_an_unusual_encoder_asks_for_the_extra(plain, encoders, tmp_path, monkeypatch):
    monkeypatch.setenv("ORDINATE_CACHE", str(tmp_path))
    with pytest.raises(OrdinateError, match=f"no plain BERT.*{NEEDS_IT}"):
        fetch_encoder(str(encoders("xlnet")))


def test_a_gpu_asks_for_the_extra_only_if_it_was_asked_for(plain, gpu, capsys):
    assert gpu("auto") == "cpu"
    assert "extra `torch`" in capsys.readouterr().err
    with pytest.raises(OrdinateError, match=NEEDS_IT):
        gpu("cuda")


def test_a_gpu_that_is_too_old_for_torch_is_passed_over_with_the_reason(gpu, monkeypatch, capsys):
    def fail(*_, **__):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    assert gpu("auto") == "cpu"
    assert "no kernel image" in capsys.readouterr().err
    with pytest.raises(OrdinateError, match="cannot compute on it"):
        gpu("cuda")


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("tokenizer.json", None, "gives no tokenizer.json"),
        ("model.safetensors", None, "gives no model.safetensors"),
        ("config.json", {"num_hidden_layers": 4}, "lacks weights .* encoder.layer.3"),
        ("config.json", {"num_attention_heads": 5}, "no plain BERT"),
        ("config.json", {"vocab_size": 9}, "more tokens than the model has"),
    ],
)
def test_a_folder_that_cannot_be_copied_says_why(plain, encoder, tmp_path, file, change, reason):
    file = shutil.copytree(encoder, tmp_path / "encoder") / file
    if change:
        file.write_text(json.dumps(json.loads(file.read_text()) | change))
    else:
        file.unlink()
    with pytest.raises(OrdinateError, match=reason):
        fetch_encoder(str(file.parent))


def test_others_can_read_a_fetched_encoder_as_they_can_any_file(encoder):
    assert len({file.stat().st_mode for file in fetch_encoder(str(encoder)).files.values()}) == 1


@pytest.mark.parametrize(("name", "reason"), [("float32", "float or torch"), ("torch", NEEDS_IT)])
def test_a_back_end_that_cannot_be_had_is_refused(plain, run, monkeypatch, name, reason):
    monkeypatch.setenv("ORDINATE_BACKEND", name)
    with pytest.raises(OrdinateError, match=reason):
        ordinate.load(run.path)
