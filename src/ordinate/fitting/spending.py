"""Choosing members by the tokens to read. No clock is asked, so every machine chooses alike."""

from collections.abc import Sequence
from pathlib import PurePath

from ordinate.encoders.fetch import whole_name
from ordinate.errors import listed
from ordinate.inputs.inputs import Inputs
from ordinate.members.member import Member
from ordinate.progress import log


def affordable(members: Sequence[Member], inputs: Inputs) -> list[Member]:
    """Each in its fullest form for which the table has few enough tokens. It says what it chose."""
    forms = (next((f for f in member.choices() if f.suits(inputs)), None) for member in members)
    kept = [form.changed(most_tokens=None) for form in forms if form]
    if used := _encoders(kept):
        read = {*used, *map(whole_name, used)}
        unused = [name for name in _encoders(members) if name not in read]
        too_slow = f" Left out, with so much to read: {listed(unused)}." if unused else ""
        tokens = f"{float(f'{inputs.tokens:.2g}'):,.0f}"
        log.info(f"Encoders for about {tokens} tokens of text: {listed(used)}.{too_slow}")
    return kept


def _encoders(members: Sequence[Member]) -> list[str]:
    return list(dict.fromkeys(PurePath(m.encoder_name).name for m in members if m.encoder_name))
