"""Choosing members by the tokens to read. No clock is asked, so every machine chooses alike."""

from collections.abc import Sequence
from pathlib import PurePath

from ordinate.encoders.fetch import whole_name
from ordinate.errors import OrdinateError, listed
from ordinate.inputs.inputs import Inputs
from ordinate.members.member import Member
from ordinate.progress import log


def affordable(members: Sequence[Member], inputs: Inputs) -> list[Member]:
    """Each in its fullest form for which the table has few enough tokens. It says what it chose."""
    able = [member for member in members if member.changed(most_tokens=None).suits(inputs)]
    forms = (next((f for f in member.choices() if f.suits(inputs)), None) for member in able)
    kept = [form.changed(most_tokens=None) for form in forms if form]
    tokens = f"about {float(f'{inputs.tokens:.2g}'):,.0f} tokens of text"
    if members and not kept:
        raise OrdinateError(
            f"With {tokens}, the table is too much for every member of the recipe.\n"
            f"Raise their {'`most_tokens`' if able else '`tokens`'}."
        )
    if used := _encoders(kept):
        read = {*used, *map(whole_name, used)}
        said = [f"Encoders for {tokens}: {listed(used)}."]
        if slow := [name for name in _encoders(able) if name not in read]:
            said.append(f"Left out, with so much to read: {listed(slow)}.")
        if short := [name for name in _encoders(members) if name not in _encoders(able)]:
            said.append(f"The texts are too long for {listed(short)}.")
        log.info(" ".join(said))
    return kept


def _encoders(members: Sequence[Member]) -> list[str]:
    return list(dict.fromkeys(PurePath(m.encoder_name).name for m in members if m.encoder_name))
