"""Chats, as lists of messages, read as plain text.

The wording is part of the model format: changing it changes what saved weights mean.
"""

import json
from collections.abc import Sequence
from typing import Any

from ordinate.tables.fields import structure_in

Chat = list[dict[str, Any]]

WITH_THE_WHOLE = 3
_WITHOUT_THE_WHOLE = 2
"""The numbers of texts that a rated chat can be read as."""
_SOME = 0.1
_TURNS_BEFORE = 3

_SPEAKER = "role", "from"
_WORDS = "content", "value", "parts", "text"
_CALLS = "tool_calls", "function_call"
_USUAL_ROLE = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}
_NOT_THE_REPLIER = {"user", "prompter", "customer", "system", "tool", "function", "observation"}
_ARGUMENTS = "arguments", "input", "args"


def is_transcript(value: Any) -> bool:
    """Whether a value is a list of messages, as OpenAI, Anthropic, Gemini or ShareGPT has them."""
    return isinstance(value, list) and bool(value) and all(map(_role, value))


def whole(messages: Chat) -> str:
    """Each turn on a line, after its role."""
    return "\n".join(f"{_role(each)}: {_said(each)}" for each in messages)


def parts_needed(chats: Sequence[Chat]) -> int:
    """People may have rated a long chat as a whole. One exchange is only its question and reply."""
    longer = sum(len(_replies(each)) > 1 for each in chats)
    return WITH_THE_WHOLE if longer > _SOME * len(chats) else _WITHOUT_THE_WHOLE


def in_parts(messages: Chat, parts: int) -> tuple[str, ...]:
    """The other turns, and the assistant's last. Or the whole, the turns just before, and that.

    >>> in_parts([{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}], 2)
    ('user: Hi', 'Hello')
    """
    last = max(_replies(messages), default=len(messages))
    before, reply, after = messages[:last], messages[last : last + 1], messages[last + 1 :]
    said = "".join(map(_said, reply))
    if parts == WITH_THE_WHOLE:
        return whole(messages), whole(before[-_TURNS_BEFORE:]), said
    return whole(before + after), said


def _replies(messages: Chat) -> list[int]:
    return [place for place, each in enumerate(messages) if _role(each) not in _NOT_THE_REPLIER]


def _role(message: Any) -> str:
    """Empty where it is no message."""
    role = _first(message, _SPEAKER) if isinstance(message, dict) else None
    if not isinstance(role, str) or message.keys().isdisjoint(_WORDS + _CALLS):
        return ""
    role = role.strip().lower()
    return _USUAL_ROLE.get(role, role)


def _said(message: dict[str, Any]) -> str:
    return _text([_first(message, _WORDS) or message.get("refusal"), _first(message, _CALLS)])


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content).strip()
    call = _first(content, ("function", "functionCall", "function_call")) or content
    if isinstance(call, dict) and call.get("name") and not call.keys().isdisjoint(_ARGUMENTS):
        return f"{call['name']}({_spelt(_first(call, _ARGUMENTS) or {})})"
    if (words := _first(content, ("text", "content", "refusal"))) is not None:
        return _text(words)
    if kind := content.get("type"):  # an image, a sound, or thoughts that no reader saw
        return f"[{kind}]"
    return _spelt(content)


def _spelt(value: Any) -> str:
    return json.dumps(_canonical(structure_in(value)), ensure_ascii=False, default=str)


def _canonical(value: Any) -> Any:
    """Parquet gives all of a column's objects the same keys, and its numbers the same type."""
    if isinstance(value, dict):
        given = sorted((str(key), each) for key, each in value.items() if each is not None)
        return {key: _canonical(each) for key, each in given}
    if isinstance(value, list):
        return list(map(_canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _first(values: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((values[key] for key in keys if values.get(key) is not None), None)
