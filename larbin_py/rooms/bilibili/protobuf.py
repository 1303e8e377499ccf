"""Spells out the events whose content comes as protobuf in base64."""

import base64
from collections.abc import Iterator
from typing import Any

# A field's number, its name, and the layout of its own fields if it is a repeated message.
Layout = dict[int, "str | tuple[str, Layout]"]

_GIFT: Layout = {1: "id", 2: "name", 3: "num", 5: "price", 7: "total_coin", 8: "coin_type", 10: "timestamp"}
LAYOUTS: dict[str, Layout] = {
    "SEND_GIFT_V2": {1: "uid", 2: "uname", 10: ("gifts", _GIFT)},
    "INTERACT_WORD_V2": {1: "uid", 2: "uname", 5: "kind", 7: "timestamp"},
}
_MAX_LENGTH = 65536
_VARINT, _COUNTED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def spell_out(encoded: object, layout: Layout) -> dict[str, Any] | None:
    if not isinstance(encoded, str) or len(encoded) > _MAX_LENGTH:
        return None
    try:
        return _message(base64.b64decode(encoded), layout)
    except ValueError, IndexError:
        return None


def _message(data: bytes, layout: Layout) -> dict[str, Any]:
    message: dict[str, Any] = {}
    for field, value in _fields(data):
        match layout.get(field), value:
            case str(name), int():
                message[name] = value
            case str(name), bytes(raw):
                message[name] = raw.decode(errors="replace")
            case (str(name), dict(inner)), bytes(raw):
                message.setdefault(name, []).append(_message(raw, inner))
    return message


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        field, wire_type = divmod(tag, 8)
        if wire_type in _FIXED_SIZES:
            at += _FIXED_SIZES[wire_type]
            continue
        value, at = _varint(data, at)
        if wire_type == _VARINT:
            yield field, value
        elif wire_type == _COUNTED and at + value <= len(data):
            yield field, data[at : at + value]
            at += value
        else:
            raise ValueError("not protobuf")


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for count in range(10):
        value |= (data[start + count] & 0x7F) << 7 * count
        if data[start + count] < 0x80:
            return value, start + count + 1
    raise ValueError("not protobuf")
