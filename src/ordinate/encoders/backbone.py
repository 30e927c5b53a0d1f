"""The only use of transformers: turning a pretrained model into files, and files into a module."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save
from transformers.masking_utils import eager_mask
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_MASKED_LM_MAPPING_NAMES as _MASKED_MODELS,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES as _TEXT_MODELS,
)

from ordinate.encoders.config import names_other_models, only_data, with_dropout
from ordinate.encoders.folder import CONFIG, FACTS, TOKENIZER, WEIGHTS, Encoder, Facts
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.neural.attention import attention_in_cache
from ordinate.neural.precision import cpu_has_bf16
from ordinate.settings.training import Device

_LONGEST = 8192
_PLAIN_ATTENTION = ("bert", "roberta", "xlm-roberta", "modernbert", "electra", "distilbert")
_FETCH_KERNELS = {"mra", "yoso"}
"""On CUDA, these download compiled code as soon as they are built."""

_PLAIN_MODELS = {*_TEXT_MODELS, *_MASKED_MODELS} - _FETCH_KERNELS
"""Other architectures can name further models, which transformers would then fetch."""


def import_unusual(name: str, revision: str | None, folder: Path) -> None:
    """Write the encoder that a hub name or a transformers folder holds as Ordinate's four files."""
    with _quiet():
        model, loading = transformers.AutoModel.from_pretrained(
            name,
            revision=revision,
            dtype=torch.float32,
            trust_remote_code=False,
            attn_implementation="eager",  # a config could name a kernel to download and run
            output_loading_info=True,
        )
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
    missing = [key for key in loading["missing_keys"] if not key.startswith("pooler.")]
    has_words = len(tokenizer) > len(tokenizer.all_special_ids)
    is_fast = hasattr(tokenizer, "backend_tokenizer")
    if missing or model.config.is_encoder_decoder or not (has_words and is_fast):
        lack = "is no text encoder with a tokenizer.json"
        if missing:
            lack = f"lacks the weights {listed(missing, 3)}"
        raise OrdinateError(f"{name} {lack}.\nGive --encoder a model such as BERT or RoBERTa.")
    # RoBERTa and its kin number positions from just after the padding id.
    skipped = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
    positions = getattr(model.config, "max_position_embeddings", -1)
    facts = Facts(
        width=model.config.hidden_size,
        layers=model.config.num_hidden_layers,
        positions=positions - skipped if positions > 0 else _LONGEST,
        pad_id=tokenizer.pad_token_id or 0,
    )
    state = model.state_dict()
    weights = {name: state[name].contiguous() for name in state if not name.startswith("pooler.")}
    (folder / WEIGHTS).write_bytes(save(weights))
    (folder / TOKENIZER).write_text(tokenizer.backend_tokenizer.to_str(), encoding="utf-8")
    (folder / CONFIG).write_text(json.dumps(only_data(json.loads(model.config.to_json_string()))))
    (folder / FACTS).write_text(facts.model_dump_json())


def load_backbone(encoder: Encoder, dropout: str = "none") -> Any:
    """Build the module from the folder's data. Nothing in the folder can name code or a file."""
    settings = only_data(json.loads((encoder.folder / CONFIG).read_bytes()))
    if names_other_models(settings) or settings.get("model_type") not in _PLAIN_MODELS:
        raise OrdinateError(
            f"A model of type {quoted(settings.get('model_type'))} is no plain text encoder.\n"
            "Use one such as BERT or RoBERTa."
        )
    if not encoder.facts.layers:
        raise OrdinateError(
            "Only heads on BERT, RoBERTa or DeBERTa-v3 can do with no layers.\n"
            "Give --encoder at least one, as in NAME:1."
        )
    config = transformers.AutoConfig.for_model(**with_dropout(settings, dropout))
    with _quiet():
        model = transformers.MODEL_MAPPING[type(config)].from_pretrained(
            None, config=config, state_dict=load_file(encoder.folder / WEIGHTS), dtype=torch.float32
        )
    model.pooler = None
    return model.eval()


def load_for_training(encoder: Encoder, dropout: str, device: Device) -> Any:
    backbone = load_backbone(encoder, dropout)
    add_markers(backbone, encoder)
    if device == "cpu" and cpu_has_bf16() and backbone.config.model_type in _PLAIN_ATTENTION:
        transformers.AttentionInterface.register("in_cache", attention_in_cache)
        transformers.AttentionMaskInterface.register("in_cache", eager_mask)
        backbone.set_attn_implementation("in_cache")
    return backbone


def add_markers(backbone: Any, encoder: Encoder) -> None:
    table = encoder.with_markers(backbone.get_input_embeddings().weight.data.numpy())
    backbone.resize_token_embeddings(len(table), mean_resizing=False)
    backbone.get_input_embeddings().weight.data.copy_(torch.from_numpy(table))


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the report on unused heads, which is expected, and the bar for copying weights."""
    logging: Any = transformers.logging
    verbosity = logging.get_verbosity()
    bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
