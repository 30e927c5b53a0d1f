"""The architectures that Ordinate can read and run without torch: BERT, RoBERTa and DeBERTa-v3.

Each is recognised by its config.json. A setting with any other value than those here makes it
unusual, and transformers must then build it.
"""

from itertools import product
from typing import ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ordinate.encoders.config import Config

type Shapes = dict[str, tuple[int, ...]]

DISTANCES = "encoder.rel_embeddings.weight"


class _Layers(BaseModel, frozen=True):
    """A stack of layers that each attend, normalise, widen, narrow and normalise."""

    projections: ClassVar[tuple[str, str, str]] = "query", "key", "value"

    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: NonNegativeInt
    num_attention_heads: PositiveInt
    max_position_embeddings: PositiveInt
    type_vocab_size: int
    pad_token_id: int
    layer_norm_eps: float
    hidden_act: Literal["gelu"]
    is_decoder: Literal[False] = False
    per_layer_config: None = None

    @model_validator(mode="after")
    def _has_equal_heads(self) -> Self:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("the heads do not divide the width")
        return self

    @property
    def first_position(self) -> int:
        return 0

    def shapes(self) -> Shapes:
        """Of each weight, by its name in transformers."""
        width, wide = self.hidden_size, self.intermediate_size
        in_layer: Shapes = {f"attention.self.{each}": (width, width) for each in self.projections}
        in_layer |= {
            "attention.output.dense": (width, width),
            "attention.output.LayerNorm": (width,),
            "intermediate.dense": (wide, width),
            "output.dense": (width, wide),
            "output.LayerNorm": (width,),
        }
        shapes = _module("embeddings.LayerNorm", (width,))
        for layer, name in product(range(self.num_hidden_layers), in_layer):
            shapes |= _module(f"encoder.layer.{layer}.{name}", in_layer[name])
        rows = {"word": self.vocab_size, "token_type": self.type_vocab_size}
        return shapes | {table(name): (count, width) for name, count in rows.items() if count}


class Bert(_Layers, frozen=True):
    model_type: Literal["bert", "roberta", "xlm-roberta"]
    position_embedding_type: Literal["absolute"] = "absolute"

    @property
    def first_position(self) -> int:
        """RoBERTa and its kin number positions from just after the padding id."""
        return 0 if self.model_type == "bert" else self.pad_token_id + 1

    def shapes(self) -> Shapes:
        positions = self.max_position_embeddings, self.hidden_size
        return super().shapes() | {table("position"): positions}


class Deberta(_Layers, frozen=True):
    """Its tokens have no positions. Attention reads the distances between them."""

    projections = "query_proj", "key_proj", "value_proj"

    model_type: Literal["deberta-v2"]
    position_buckets: PositiveInt
    max_relative_positions: Literal[-1] = -1
    relative_attention: Literal[True]
    position_biased_input: Literal[False]
    share_att_key: Literal[True]
    norm_rel_ebd: Literal["layer_norm"]
    pos_att_type: Literal["p2c|c2p"] | tuple[Literal["p2c"], Literal["c2p"]]
    conv_kernel_size: Literal[0] = 0
    embedding_size: None = None
    attention_head_size: None = None

    def shapes(self) -> Shapes:
        distances: Shapes = {DISTANCES: (2 * self.position_buckets, self.hidden_size)}
        return super().shapes() | distances | _module("encoder.LayerNorm", (self.hidden_size,))


type Architecture = Bert | Deberta


def architecture_of(config: Config) -> Architecture | None:
    try:
        return TypeAdapter[Architecture](Bert | Deberta).validate_python(config)
    except ValidationError:
        return None


def table(kind: str) -> str:
    """The name of a table of embeddings."""
    return f"embeddings.{kind}_embeddings.weight"


def _module(name: str, shape: tuple[int, ...]) -> Shapes:
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
