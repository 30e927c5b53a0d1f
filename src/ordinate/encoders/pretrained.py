"""Turning a published model, from the hub or a folder, into Ordinate's four files."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from safetensors import safe_open
from safetensors.numpy import save
from tokenizers import Tokenizer

from ordinate.arrays import Tensors
from ordinate.encoders.architecture import Architecture, architecture_of
from ordinate.encoders.config import Config, only_data
from ordinate.encoders.folder import CONFIG, FACTS, TOKENIZER, WEIGHTS, Facts
from ordinate.errors import OrdinateError, listed
from ordinate.extras import require

_UNDER_A_HEAD = re.compile(r"^(bert|roberta|deberta)\.")
_LONGEST_WAIT = 7 * 24 * 3600
"""In seconds. The hub's client cannot connect at all under a timeout of over 24 days."""


def import_pretrained(name: str, folder: Path) -> None:
    """`NAME@REVISION` pins a hub model. Only what cannot simply be copied needs transformers."""
    # Ordinate downloads a model, and asks nothing else of the hub.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    published = partial(_published, source, revision or None)
    with _or_unloadable(name):
        with _reading(published(CONFIG)) as file:
            config = json.loads(file.read_bytes())
        try:
            _copy_usual(config, published, folder)
        except _UnusualError as reason:
            require("torch", f"The encoder {name} {reason}. If that is as it should be, it")
            from ordinate.encoders.backbone import import_unusual

            import_unusual(source, revision or None, folder)


class _UnusualError(Exception):
    """Why an encoder cannot simply be copied, as the rest of a sentence about it."""


@contextmanager
def _or_unloadable(name: str) -> Iterator[None]:
    try:
        yield
    except OrdinateError:
        raise
    except Exception as error:  # a damaged file, a refused pickle and no network all differ
        remedy = (
            "Check the name and the network, or give --encoder a folder that holds a transformers "
            "model. --preset=fast needs only one encoder."
        )
        if Path(name).is_dir():
            remedy = "Copy the folder again, or give --encoder one that holds a transformers model."
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise OrdinateError(f"The encoder {name} cannot be loaded: {cause}\n{remedy}") from error


@contextmanager
def _reading(file: Path) -> Iterator[Path]:
    """A parser does not say which file it could not read."""
    try:
        yield file
    except Exception as error:
        raise ValueError(f"{file} cannot be read: {error}") from error


def _published(source: str, revision: str | None, file: str) -> Path:
    if Path(source).is_dir():
        return Path(source, file).resolve(strict=True)
    return Path(hf_hub_download(source, file, revision=revision))


def _copy_usual(config: Config, published: Callable[[str], Path], folder: Path) -> None:
    architecture = architecture_of(config)
    if not architecture or "quantization_config" in config:
        raise _UnusualError(f"is no plain BERT, RoBERTa or DeBERTa-v3, by its {CONFIG}")
    files = {}
    for name in (TOKENIZER, WEIGHTS):
        try:
            files[name] = published(name)
        except (EntryNotFoundError, FileNotFoundError) as error:
            is_offline = isinstance(error, LocalEntryNotFoundError)
            cause = ", which may be for want of a network" if is_offline else ""
            raise _UnusualError(f"gives no {name}{cause}") from error
    with _reading(files[TOKENIZER]) as file:
        words = Tokenizer.from_file(str(file)).get_vocab_size(with_added_tokens=False)
    if words > architecture.vocab_size:
        raise ValueError(f"its {TOKENIZER} has more tokens than the model has embeddings")
    facts = Facts(
        width=architecture.hidden_size,
        layers=architecture.num_hidden_layers,
        positions=architecture.max_position_embeddings - architecture.first_position,
        pad_id=architecture.pad_token_id,
    )
    (folder / WEIGHTS).write_bytes(save(_weights(files[WEIGHTS], architecture)))
    shutil.copyfile(files[TOKENIZER], folder / TOKENIZER)
    (folder / CONFIG).write_text(json.dumps(only_data(config)))
    (folder / FACTS).write_text(facts.model_dump_json())


def _weights(file: Path, architecture: Architecture) -> Tensors:
    """In float32, and without any head's."""
    wanted = architecture.shapes()
    found = {}
    with _reading(file):
        stored: Any = safe_open(file, "numpy")
    with stored:
        for key in stored.keys():  # noqa: SIM118, as it is no dict
            name = _UNDER_A_HEAD.sub("", key).replace(".gamma", ".weight").replace(".beta", ".bias")
            entry = stored.get_slice(key)
            if tuple(entry.get_shape()) != wanted.get(name):
                continue
            if entry.get_dtype() not in ("F32", "F16"):
                raise _UnusualError(f"has weights of the type {entry.get_dtype()}")
            found[name] = stored.get_tensor(key).astype(np.float32, copy=False)
    if missing := [name for name in wanted if name not in found]:
        raise _UnusualError(f"lacks weights that its {CONFIG} describes: {listed(missing, 3)}")
    return found
