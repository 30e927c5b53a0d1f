"""A full disk, no network, an interruption and a stranger's model."""

import hashlib
import json
import os
import resource
import shutil
import subprocess
import sys

import pytest

import ordinate
from ordinate import OrdinateError
from ordinate.cluster.parcel import Parcel
from ordinate.fitting import fit as fitting
from ordinate.storage.files import file_digest


def separately(*words, **options):
    done = subprocess.run(
        [sys.executable, "-m", "ordinate", *map(str, words)],
        capture_output=True,
        text=True,
        **options,
    )
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr


def files_of_at_most(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.fixture
def words(simulate, encoder, tmp_path):
    simulate().write_csv(tmp_path / "t.csv")
    inputs = ("--text", "question", "--text", "answer", "--target", "quality", "--target", "noise")
    return ("fit", tmp_path / "t.csv", *inputs, "--encoder", encoder, "--out", tmp_path / "run")


def test_a_fit_that_filled_the_disk_resumes(command, run, words):
    for size in (1000, 120_000):
        code, message = separately(*words, **files_of_at_most(size))
        assert (code, "run the command again" in message) == (2, True)
    assert command(*words)[0] == 0
    assert ordinate.Run(words[-1]).oof.equals(run.oof)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_full_disk_leaves_the_old_output_as_it_was(run, words, tmp_path, suffix):
    ordinate.predict(run, words[1], out=(out := tmp_path / f"rated.{suffix}"))
    old = out.read_bytes()
    assert separately("predict", run.path, words[1], "--out", out, **files_of_at_most(2000))[0] == 2
    assert (out.read_bytes(), list(tmp_path.glob(".*"))) == (old, [])


def test_ctrl_c_says_how_to_go_on(command, words, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "assess", interrupt)
    code, _, message = command(*words)
    assert (code, "same command" in message) == (130, True)
    with pytest.raises(OrdinateError, match="interrupted"):
        ordinate.load(words[-1])


def test_with_no_network_a_new_encoder_is_named(words):
    code, message = separately(
        *words[:-3], "nobody/nothing", *words[-2:], env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    assert (code, "nobody/nothing cannot be loaded" in message) == (2, True)


def forged(run, folder, change=lambda manifest: None, **config):
    """A copy of a model with other contents, and hashes that match them."""
    shutil.copytree(run.path / "model", folder)
    file, manifest = (
        folder / "encoders/0/config.json",
        json.loads((folder / "model.json").read_text()),
    )
    file.write_text(json.dumps(json.loads(file.read_text()) | config))
    next(iter(manifest["encoders"].values()))["config.json"] = file_digest(file)
    change(manifest)
    del manifest["checksum"]
    manifest["checksum"] = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    (folder / "model.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize(
    "config", [{"model_type": "timm_wrapper"}, {"text_config": {"model_type": "bert"}}]
)
def test_a_strangers_encoder_can_only_be_a_plain_text_model(
    run, simulate, tmp_path, monkeypatch, config
):
    monkeypatch.setenv("ORDINATE_BACKEND", "torch")  # only transformers can fetch or run more
    with pytest.raises(OrdinateError, match="no plain text encoder"):
        ordinate.load(forged(run, tmp_path / "model", **config)).predict(simulate(3))


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["members"].pop(),
        lambda manifest: manifest["model"]["calibrations"][0].pop(),
        lambda manifest: manifest["model"]["recipe"]["members"][0].update(encoder="/etc"),
    ],
)
def test_a_manifest_that_contradicts_itself_is_refused(run, tmp_path, change):
    with pytest.raises(OrdinateError, match="cannot read it"):
        ordinate.load(forged(run, tmp_path / "model", change))


def test_a_link_in_a_model_sends_no_outside_file_to_a_cluster(run, tmp_path):
    (tmp_path / "secret").write_text("secret")
    (forged(run, tmp_path / "model") / "extra").symlink_to(tmp_path / "secret")
    assert "extra" not in Parcel.of_folder(tmp_path / "model", "").files
