"""Turning a published model, from the hub or a folder, into Ordinate's four files."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

# Read when the libraries load. Ordinate downloads a model, and asks nothing else of the hub.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from ordinate.arrays import Tensors
from ordinate.encoders.architecture import Architecture, architecture_of
from ordinate.encoders.config import only_data
from ordinate.encoders.folder import CONFIG, FACTS, TOKENIZER, WEIGHTS, Facts
from ordinate.errors import OrdinateError
from ordinate.extras import require

_UNDER_A_HEAD = re.compile(r"^(bert|roberta|deberta)\.")


def import_pretrained(name: str, folder: Path) -> None:
    """transformers is needed only for what cannot simply be copied."""
    if _or_unloadable(name, lambda: _copy_usual(name, folder)):
        return
    usual = f"BERT, RoBERTa or DeBERTa-v3 with {WEIGHTS} and {TOKENIZER}"
    require("torch", f"The encoder {name} is no plain {usual}, so it")
    from ordinate.encoders.backbone import import_unusual

    _or_unloadable(name, lambda: import_unusual(name, folder))


def _or_unloadable[T](name: str, load: Callable[[], T]) -> T:
    try:
        return load()
    except OrdinateError:
        raise
    except Exception as error:  # a damaged file, a refused pickle and no network all differ
        raise OrdinateError(
            f"The encoder {name} cannot be loaded: "
            f"{(str(error).strip() or repr(error)).splitlines()[0]}\nCheck the "
            "name and the network, or give --encoder a folder that holds a transformers model. "
            "--preset=fast needs only one encoder."
        ) from error


def _copy_usual(name: str, folder: Path) -> bool:
    """Whether it was a usual one."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def published(file: str) -> Path:
        found = Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file))
        return found.resolve(strict=True)

    config = json.loads(published(CONFIG).read_bytes())
    architecture = architecture_of(config)
    if not architecture or "quantization_config" in config:
        return False
    try:
        tokenizer = Tokenizer.from_file(str(published(TOKENIZER)))
        weights = _weights(published(WEIGHTS), architecture)
    except EntryNotFoundError, FileNotFoundError:
        return False
    if weights is None:
        return False
    facts = Facts(
        width=architecture.hidden_size,
        layers=architecture.num_hidden_layers,
        positions=architecture.max_position_embeddings - architecture.first_position,
        pad_id=architecture.pad_token_id,
    )
    save_file(weights, folder / WEIGHTS)
    (folder / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
    (folder / CONFIG).write_text(json.dumps(only_data(config)))
    (folder / FACTS).write_text(facts.model_dump_json())
    return True


def _weights(file: Path, architecture: Architecture) -> Tensors | None:
    """In float32, without any head's. None unless the file has each as the config describes it."""
    wanted = architecture.shapes()
    with safe_open(file, "numpy") as stored:
        found = {}
        for key in stored.keys():  # noqa: SIM118, as it is no dict
            name = _UNDER_A_HEAD.sub("", key).replace(".gamma", ".weight").replace(".beta", ".bias")
            entry = stored.get_slice(key)
            if tuple(entry.get_shape()) == wanted.get(name) and entry.get_dtype() in ("F32", "F16"):
                found[name] = stored.get_tensor(key).astype(np.float32, copy=False)
    return found if len(found) == len(wanted) else None
