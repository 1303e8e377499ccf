"""What is said on one chat connection."""

import json
import re
from collections.abc import Callable, Container, Iterator
from typing import Any

from larbin_py.rooms.bilibili import packets, protobuf
from larbin_py.rooms.bilibili.fields import at, json_object, name, number, text
from larbin_py.rooms.terms import VIEWERS, Comment, Count, Details, Event, Item, Signal

_COMMENT_KINDS = {1: "sticker", 2: "voice"}
_METRICS = {
    "ONLINE_RANK_COUNT": {"online_count": VIEWERS, "count": "ranked"},
    "WATCHED_CHANGE": {"num": "watched"},
}
_MIRRORED = "DANMU_MSG_MIRROR"  # a comment relayed from another room
_SITE_WIDE = {"STOP_LIVE_ROOM_LIST", "NOTICE_MSG"}
# It stands in JSON within a string, and parsing that would double the cost of a comment.
_MESSAGE_ID = re.compile(r'"id_str": ?"([-\w]{1,64})"', re.ASCII)
_YEAR_9999 = 253_370_764_800_000  # in milliseconds


def greeting(room: int, token: str, user: int, visitor: str, compression: str) -> bytes:
    fields = {"uid": user, "roomid": room, "protover": packets.VERSIONS[compression], "buvid": visitor}
    fields |= {"platform": "web", "type": 2, "key": token}
    return packets.encode(packets.AUTH, json.dumps(fields, separators=(",", ":")).encode())


class Chat:
    # Empty, because the service echoes a heartbeat's body where it would derail a TCP stream.
    heartbeat = packets.encode(packets.HEARTBEAT)
    max_message = packets.MAX_SIZE

    def __init__(self, room: int, skipped: Callable[[], Container[str]], *, in_messages: bool) -> None:
        """`skipped` gives the commands that are not to be stored."""
        self._room, self._skipped = room, skipped
        self._unpack = packets.unpack if in_messages else packets.Splitter().unpack
        self._streamer_known = False

    def read(self, data: bytes, now: float) -> Iterator[Item]:
        """Yields something for every packet, and does its work as it goes. Raises Garbage."""
        for operation, body in self._unpack(data):
            if operation == packets.MESSAGE:
                yield from self._message(body.decode(errors="replace"), now)
            elif operation == packets.AUTH_REPLY:
                code = at(json_object(body.decode(errors="replace")), "code")
                yield Signal.ACCEPTED if code == 0 else Signal.TOKEN_REFUSED
            elif operation == packets.HEARTBEAT_REPLY:
                # The service has answered 1 since it stopped counting here.
                if (score := int.from_bytes(body[:4])) > 1:
                    yield Count(self._room, now, "popularity", score)
                yield Signal.HEARTBEAT_ANSWERED
            else:
                yield Signal.ALIVE

    def _message(self, source: str, now: float) -> Iterator[Item]:
        room = self._room
        if (message := json_object(source)) is None:
            yield self._event(now, "UNREADABLE", json.dumps({"text": source}))
            return
        kind = (name(message.get("cmd")) or "").partition(":")[0]
        is_comment = kind == "DANMU_MSG" or (kind == _MIRRORED and kind not in self._skipped())
        if is_comment and (comment := _comment(info := message.get("info"), room, now, kind == _MIRRORED)):
            yield comment
            # The medal of a fan names the streamer, which saves asking.
            if not self._streamer_known and number(at(info, 3, 3)) == room:
                self._streamer_known = True
                yield Details(room, streamer=name(at(info, 3, 2)) or None)
        elif counts := _counts(kind, message, room, now):
            yield from counts
        elif not kind or (kind in _SITE_WIDE and number(message.get("real_roomid")) != room):
            yield Signal.ALIVE
        else:  # a comment or a count of a new shape is kept this way too
            yield self._event(now, kind, _spelled_out(kind, message, source))
            if kind == "ROOM_CHANGE":
                yield titled(room, message.get("data"))
            elif kind == "ROOM_LOCK" and number(message.get("roomid")) in (room, None):
                yield Signal.LOCKED

    def _event(self, now: float, kind: str, data: str) -> Item:
        return Signal.ALIVE if kind in self._skipped() else Event(self._room, now, kind, data)


def titled(room: int, data: object) -> Details:
    return Details(room, title=name(at(data, "title")), area=name(at(data, "area_name")))


def _comment(info: Any, room: int, now: float, mirrored: bool) -> Comment | None:
    if type(info) is not list or (said := text(at(info, 1))) is None or type(at(info, 2)) is not list:
        return None
    style, sender, medal = info[0], info[2], at(info, 3)
    sent, lottery, extra = number(at(style, 4)), number(at(style, 9)), at(style, 15, "extra")
    message_id = _MESSAGE_ID.search(extra) if type(extra) is str else None
    return Comment(
        room,
        now,
        sent / 1000 if sent and sent < _YEAR_9999 else None,
        number(at(sender, 0)) or None,
        name(at(sender, 1)) or "",
        said,
        _COMMENT_KINDS.get(number(at(style, 12)) or 0, "text"),
        name(at(medal, 1)) if medal else None,
        number(at(medal, 0)) if medal else None,
        number(at(info, 7)),
        message_id[1] if message_id else None,
        None if lottery is None else lottery > 0,
        mirrored,
    )


def _counts(kind: str, message: dict[str, Any], room: int, now: float) -> list[Count]:
    return [
        Count(room, now, metric, value)
        for field, metric in _METRICS.get(kind, {}).items()
        if (value := number(at(message, "data", field))) is not None
    ]


def _spelled_out(kind: str, message: dict[str, Any], source: str) -> str:
    """The message as it came, with one more member if its content is protobuf."""
    layout = protobuf.LAYOUTS.get(kind)
    if layout and (fields := protobuf.spell_out(at(message, "data", "pb"), layout)):
        return f'{source.rstrip()[:-1]},"decoded":{json.dumps(fields, ensure_ascii=False)}}}'
    return source
