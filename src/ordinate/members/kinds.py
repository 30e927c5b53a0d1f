"""Every kind of member that a recipe can name."""

from typing import Annotated

from pydantic import Field

from ordinate.members.history.kind import History
from ordinate.members.kernel import Kernel
from ordinate.members.linear import Linear
from ordinate.members.mlp import Mlp
from ordinate.members.network.kind import Network
from ordinate.members.ngrams import Ngrams
from ordinate.members.trees import Trees

AnyMember = Annotated[
    Ngrams | Linear | Kernel | Mlp | Network | Trees | History, Field(discriminator="kind")
]
