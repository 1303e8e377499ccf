"""The settings of `larbin rooms`."""

import re

from larbin_py.conf import values as v
from larbin_py.conf.key import each, listed, repeated, single
from larbin_py.web.urls import normalize, without_login

_ROOM = re.compile(
    r"(?:(?:https?://)?live\.bilibili\.com/(?:h5/|blanc/)?([0-9]{1,18})/?(?:[?#]\S*)?|([0-9]{1,18}))",
    re.IGNORECASE,
)
_COOKIE_VALUE = re.compile(r"[!#-:<-\[\]-~]+")


def room_id(word: str) -> int:
    if not (found := _ROOM.fullmatch(word)) or not (number := int(found[1] or found[2])):
        raise ValueError(
            f"'{without_login(word)[:80]}' is not a room, such as 1234 or https://live.bilibili.com/1234"
        )
    return number


def _endpoint(word: str) -> str:
    if "@" in word or "?" in word:
        raise ValueError("takes a URL with neither credentials nor a query")
    return normalize(v.url(word)).rstrip("/")


def _login(word: str) -> v.Secret:
    """The cookie's value, alone or in a line of cookies as a browser shows them."""
    text: str = v.secret(word)
    if named := re.search(r"\bSESSDATA=([^;\s]*)", text):
        text = named[1]
    if not _COOKIE_VALUE.fullmatch(text):
        raise ValueError("takes the value of the SESSDATA cookie, percent-encoded as the browser keeps it")
    return v.Secret(text)


# fmt: off


class RoomSettings:
    """Live rooms"""

    room_ids = listed("roomIds", "ID", room_id, "Rooms to collect, by id or URL.")
    room_files = repeated("roomFile", "PATH", each(v.path),
        "A list or table of rooms. Read again when it changes.")
    top_rooms = single("topRooms", "N", v.whole(), 0, "Also collect the N most popular rooms.")
    max_rooms = single("maxRooms", "N", v.whole(1), 100,
        "Rooms in all. Named rooms come before the top list.")
    room_refresh = single("roomRefresh", "S", v.positive, 300.0,
        "How often to ask for the top list, and about a locked room.")
    room_skip_events = listed("roomSkipEvents", "KIND", str.upper,
        "Kinds of event not to store, such as `INTERACT_WORD_V2`.")
    room_transport = single("roomTransport", "NAME", v.one_of("wss", "ws", "tcp"), "wss",
        "`wss`, or `ws` or `tcp`, which send the chat token unencrypted.")
    room_compression = single("roomCompression", "NAME", v.one_of("brotli", "zlib"), "brotli",
        "The batches to ask for: `brotli` or `zlib`. Both are always read.")
    room_request_wait = single("roomRequestWait", "S", v.decimal, 1.0,
        "From the end of one API request to the next.")
    room_connect_wait = single("roomConnectWait", "S", v.decimal, 1.0,
        "From one new chat connection to the next.")
    room_retry_wait = single("roomRetryWait", "S", v.positive, 2.0,
        "The wait before a room tries again. It doubles up to 5 minutes, and starts over after a "
        "minute connected.")
    room_refusal_pause = single("roomRefusalPause", "S", v.positive, 300.0,
        "How long to ask nothing once the service refuses. It doubles up to 12 times this.")
    room_heartbeat = single("roomHeartbeat", "S", v.positive, 30.0, "From one heartbeat to the next.")
    room_silence = single("roomSilence", "S", v.positive, 15.0,
        "A connection that stays silent this long after a heartbeat is dead.")
    room_login = single("roomLogin", "SESSDATA", _login, v.Secret(),
        "Your own login cookie, sent only to the two API endpoints. It is a secret.")
    room_main_api = single("roomMainApi", "URL", _endpoint, "https://api.bilibili.com",
        "The endpoint for the visitor cookie and the signing keys.")
    room_live_api = single("roomLiveApi", "URL", _endpoint, "https://api.live.bilibili.com",
        "The endpoint for rooms, chat tokens and the top list.")


# fmt: on
