"""Random encoders of each supported architecture, small enough to train in a moment."""

WORDS = [
    "good",
    "bad",
    "the",
    "a",
    "answer",
    "question",
    "water",
    "river",
    "stone",
    "light",
    "house",
    "paper",
    "window",
    "green",
    "slow",
    "quick",
    "music",
    "table",
    "garden",
    "winter",
    "code",
    "math",
    "x",
    "y",
    "=",
    ";",
    "(",
    ")",
    "{",
    "}",
    "return",
    "int",
    "print",
]

_BERT = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}
_SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]  # so the padding id is 1, as RoBERTa's is
_CONFIGS = {
    "bert": _BERT | {"max_position_embeddings": 64},
    "roberta": _BERT | {"max_position_embeddings": 66, "type_vocab_size": 1},
    "xlm-roberta": _BERT | {"max_position_embeddings": 66, "type_vocab_size": 1},
    "deberta-v2": _BERT
    | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": 16},
    "modernbert": _BERT | {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    "xlnet": {"d_model": 32, "n_layer": 3, "n_head": 2, "d_inner": 48},
}
KINDS = list(_CONFIGS)

SLIDING = {"local_attention": 320, "max_position_embeddings": 1024, "initializer_range": 0.3}
"""A window that short texts never leave, and weights large enough that attention matters."""

DEBERTA_V3 = {"position_biased_input": False, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
"""What sets it apart from other encoders of the kind deberta-v2."""


def write_encoder(folder, kind, **settings):
    """`settings` go into the config. A kind that is not among KINDS has BERT's sizes."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    vocabulary = {word: place for place, word in enumerate(_SPECIAL + WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    single, pair = "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"
    if kind == "xlnet":
        single, pair = "$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2"
    tokenizer.post_processor = processors.TemplateProcessing(
        single, pair, [("[CLS]", 0), ("[SEP]", 2)]
    )
    tokenizer.enable_truncation(8)  # published tokenizers remember such settings too
    special = dict(zip(("cls_token", "pad_token", "sep_token", "unk_token"), _SPECIAL, strict=True))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(
        folder
    )
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), **ids, **_CONFIGS.get(kind, _BERT) | settings
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def scale_weight(folder, name, factor):
    from safetensors.numpy import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    save_file(weights | {name: weights[name] * factor}, folder / "model.safetensors")
    return folder


def write_overflowing(folder):
    """A BERT whose weights fit in float16, though its first and last layers' values do not."""
    write_encoder(folder, "bert", max_position_embeddings=512)
    for layer in (0, 2):
        scale_weight(folder, f"encoder.layer.{layer}.intermediate.dense.weight", 5e5)
    return folder


def compute_in(dtype, monkeypatch):
    """Make torch's mixed precision that of other hardware: float16, or with None, float32."""
    import torch

    for module in ("neural.precision", "neural.loop"):
        monkeypatch.setattr(
            f"ordinate.{module}.mixed_precision",
            lambda device: torch.autocast(device, dtype, enabled=dtype is not None),
        )


def means(running, texts, cache=None):
    """[texts, bands x width], by a `FrozenEncoder`."""
    import numpy as np

    from ordinate.encoders.summaries import Query

    queries = [Query("means", text) for text in running.texts(texts, 64)[0]]
    found = dict(running.summaries(queries, "", cache))
    return np.array([found[place] for place in range(len(texts))])
