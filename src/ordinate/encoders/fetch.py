"""Getting an encoder from the model hub or a folder, once, into the cache."""

import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from safetensors.numpy import load_file, save

from ordinate.encoders.config import first_layers
from ordinate.encoders.folder import CONFIG, FACTS, TOKENIZER, WEIGHTS, Encoder
from ordinate.errors import OrdinateError
from ordinate.progress import log
from ordinate.storage.cache import Write, cached_folder, key_of

_DEPTH = re.compile(r":(\d+)$")
_LAYER = re.compile(r"(?:^|\.)(?:layers?|h)\.(\d+)\.")


def fetch_encoder(name: str, at_hand: Mapping[str, Encoder] | None = None) -> Encoder:
    """`NAME:6` is the first six layers. After one call, a name needs no network."""
    if at_hand and name in at_hand:
        return at_hand[name]
    if depth := _DEPTH.search(name):
        return cut_down(fetch_encoder(whole_name(name), at_hand), int(depth[1]))
    source = Path(name).expanduser()
    identity = name
    if source.is_dir():
        name = str(source.resolve())
        files = sorted((file.name, file.stat()) for file in source.iterdir() if file.is_file())
        identity = repr([name, *((file, stat.st_size, stat.st_mtime_ns) for file, stat in files)])
    elif (
        source.is_absolute() or name.startswith((".", "~")) or name.partition("@")[0].count("/") > 1
    ):
        raise OrdinateError(f"The encoder folder {name} does not exist.\nCheck --encoder.")

    def fetch(folder: Path) -> None:
        from ordinate.encoders.pretrained import import_pretrained

        log.info(f"Fetching the encoder {name}. This happens once.")
        import_pretrained(name, folder)

    return _cached(identity, fetch)


def whole_name(name: str) -> str:
    return _DEPTH.sub("", name)


def located(encoder: str) -> str:
    """With a folder's whole path, so that the name means the same from anywhere."""
    name = whole_name(encoder)
    folder = Path(name).expanduser()
    return str(folder.resolve()) + encoder.removeprefix(name) if folder.is_dir() else encoder


def cut_down(encoder: Encoder, layers: int) -> Encoder:
    """The encoder without the layers above its first few."""

    def write(folder: Path) -> None:
        config = json.loads((encoder.folder / CONFIG).read_bytes())
        weights = load_file(encoder.folder / WEIGHTS)
        depths = {name: int(found[1]) for name in weights if (found := _LAYER.search(name))}
        kept = {name: each for name, each in weights.items() if depths.get(name, -1) < layers}
        (folder / WEIGHTS).write_bytes(save(kept))
        (folder / CONFIG).write_text(json.dumps(first_layers(config, layers)))
        facts = encoder.facts.model_copy(update={"layers": layers})
        (folder / FACTS).write_text(facts.model_dump_json())
        shutil.copyfile(encoder.folder / TOKENIZER, folder / TOKENIZER)

    if layers >= encoder.facts.layers:
        return encoder
    return _cached(f"{encoder.fingerprint}:{layers}", write)


def _cached(identity: str, write: Write) -> Encoder:
    return Encoder(cached_folder(f"encoders/{key_of(identity)}", write))
