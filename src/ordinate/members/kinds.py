"""Every kind of member that a recipe can name."""

from typing import Annotated

from pydantic import Field

from ordinate.inputs.inputs import Schema
from ordinate.members.history.kind import History
from ordinate.members.kernel import Kernel
from ordinate.members.linear import Linear
from ordinate.members.member import Member
from ordinate.members.mlp import Mlp
from ordinate.members.network.kind import Network
from ordinate.members.ngrams import Ngrams
from ordinate.members.trees import Trees

AnyMember = Annotated[
    Ngrams | Linear | Kernel | Mlp | Network | Trees | History, Field(discriminator="kind")
]


def quickest(schema: Schema, per_task: bool = True) -> list[Member]:
    """Members that need no encoder."""
    if schema.log:
        return [Trees(kind="trees")]
    heads = Linear(kind="linear", per_task=per_task), Ngrams(kind="ngrams", per_task=per_task)
    return [each for head in heads if (each := head.adapted(schema, ()))]
