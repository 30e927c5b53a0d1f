"""Choosing members by the tokens to read. No clock is asked, so every machine chooses alike."""

from collections.abc import Sequence
from pathlib import PurePath

from ordinate.errors import listed
from ordinate.inputs.inputs import Inputs
from ordinate.members.member import Member
from ordinate.progress import log


def affordable(members: Sequence[Member], inputs: Inputs) -> list[Member]:
    """Those for which the table has few enough tokens. It says what that came to."""
    kept = [member.changed(most_tokens=None) for member in members if member.suits(inputs)]
    if used := _encoders(kept):
        unused = [name for name in _encoders(members) if name not in used]
        too_slow = f" Left out, with so much to read: {listed(unused)}." if unused else ""
        tokens = f"{float(f'{inputs.tokens:.2g}'):,.0f}"
        log.info(f"Encoders for about {tokens} tokens of text: {listed(used)}.{too_slow}")
    return kept


def _encoders(members: Sequence[Member]) -> list[str]:
    return list(dict.fromkeys(PurePath(m.encoder_name).name for m in members if m.encoder_name))
