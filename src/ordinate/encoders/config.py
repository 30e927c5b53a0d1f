"""An encoder's config.json as plain data: which settings are kept, and which are dropout."""

import re
from typing import Any

Config = dict[str, Any]

_NAMES_CODE = re.compile(
    r"architectures|auto_map|implementation|quantization|transformers_|kernels|name_or_path"
)
_PRIVATE_DATA = ("_remove_final_layer_norm",)
"""OPT's. Every other private key is the library's own state."""

_DROPOUT = re.compile(r"(^|_)(dropout|pdrop|layerdrop|drop_path|drop_rate)(_|$)")


def only_data(config: Config) -> Config:
    """The config without any setting that could make transformers fetch or run other code."""
    kept = {key: value for key, value in config.items() if _is_data(key, value)}
    if by_layer := kept.get("per_layer_config"):
        kept["per_layer_config"] = {layer: only_data(each) for layer, each in by_layer.items()}
    return kept


def names_other_models(config: Config) -> bool:
    """Whether another model's config lies within this one. transformers might fetch that model."""
    inner = (value for value in config.values() if isinstance(value, dict))
    return any("model_type" in each or names_other_models(each) for each in inner)


def with_dropout(config: Config, dropout: str) -> Config:
    """Keep the rates of dropout that `dropout` names: "all", "none", or "hidden" for all but
    attention's. A switch such as ESM's `token_dropout` is no rate: it changes predictions too.
    """

    def is_turned_off(key: str) -> bool:
        on_attention = "attention" in key or "attn" in key
        return dropout == "none" or (dropout == "hidden" and on_attention)

    rates = (key for key, value in config.items() if _DROPOUT.search(key) and _is_number(value))
    return config | dict.fromkeys(filter(is_turned_off, rates), 0.0)


def first_layers(config: Config, layers: int) -> Config:
    """The config of the same encoder without the layers above its first few."""
    cut = dict(config)
    for key in config.keys() & {"num_hidden_layers", "n_layer", "n_layers", "layer_types"}:
        cut[key] = config[key][:layers] if isinstance(config[key], list) else layers
    if by_layer := config.get("per_layer_config"):
        cut["per_layer_config"] = {k: each for k, each in by_layer.items() if int(k) < layers}
    return cut


def _is_data(key: str, value: object) -> bool:
    if key.startswith("_"):
        return key in _PRIVATE_DATA
    if _NAMES_CODE.search(key):
        return False
    if "kernel" in key:  # a convolution's has a size, and one that is downloaded has a name
        return all(map(_is_number, value if isinstance(value, list) else [value]))
    return True


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
