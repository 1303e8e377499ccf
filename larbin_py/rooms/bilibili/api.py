"""The HTTP calls, as generators of requests that someone else paces and sends."""

import contextlib
import logging
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from larbin_py.conf.settings import Settings
from larbin_py.conf.values import address
from larbin_py.rooms.bilibili.chat import greeting, titled
from larbin_py.rooms.bilibili.fields import at, json_object, name, number, text
from larbin_py.rooms.bilibili.signing import mixed_key, signed_query
from larbin_py.rooms.terms import (
    Admission,
    ApiCall,
    ChatHost,
    Client,
    Details,
    Distrusted,
    NoSuchRoom,
    Refused,
    Request,
    ServiceError,
    Ticket,
)

log = logging.getLogger(__name__)

_SITE = b"https://live.bilibili.com"
_NOT_LOGGED_IN, _DISTRUSTED, _BLOCKED, _NO_SUCH_ROOM = -101, -352, -412, 60004
_KEY_SECONDS = 6 * 3600
_PAGE_SIZE = 30
_PORT_FIELDS = {"wss": "wss_port", "ws": "ws_port", "tcp": "port"}
_BARS = {"is_locked": "it is locked", "is_hidden": "it is hidden", "encrypted": "it has a password"}
_HOST_NAME = re.compile(r"(?=.{1,253}$)(?:[a-z0-9][-a-z0-9]{0,62}\.)*[a-z][-a-z0-9]{0,62}")
_VISITOR_ID = re.compile(r"[-\w+/=%.]{1,300}", re.ASCII)
_LOGIN_REFUSED = "the service does not take roomLogin, which may have expired; going on as a visitor"
_WHY_DISTRUSTED = (
    "code -352, its risk control; most likely it does not take this UserAgent, "
    "or else it distrusts this address, or this machine's clock is wrong"
)


class Answer(NamedTuple):
    code: int
    data: Any


class Api:
    """Calls share the visitor cookie and the signing key, so they must run one at a time."""

    def __init__(
        self, settings: Callable[[], Settings], now: Callable[[], float], visitors: dict[str, dict[str, str]]
    ) -> None:
        self._settings, self._now = settings, now
        self.visitors = visitors  # the cookies that each main endpoint gave us, to keep between runs
        self._key, self._user, self._key_expires = "", 0, 0.0
        self._key_fetched_with = ("", "")
        self.login_error = ""

    @property
    def client(self) -> Client:
        settings = self._settings()
        return Client(settings.room_transport, settings.agent, settings.room_login)

    def ticket_failed(self) -> None:
        """A ticket fails if its user id is not that of its token, as when a login has just expired."""
        if self._settings().room_login:
            self._key_expires = 0

    def admit(self, room: int) -> ApiCall[Admission]:
        """`room` may be a short id."""
        code, data = yield from self._live("/room/v1/Room/room_init", {"id": room})
        if code == _NO_SUCH_ROOM:
            raise NoSuchRoom("there is no such room")
        if not (real := number(at(_success(code, data), "room_id"))):
            raise ServiceError("the service gave no room id")
        details = Details(real, number(at(data, "short_id")) or None, number(at(data, "uid")))
        if barred := next((why for field, why in _BARS.items() if at(data, field)), ""):
            return Admission(details, None, barred)
        parameters = {"id": real, "type": 0, "web_location": "444.8"}
        answer = yield from self._signed("/xlive/web-room/v1/index/getDanmuInfo", parameters)
        return Admission(details, self._ticket(real, _success(*answer)))

    def describe(self, room: int) -> ApiCall[Details]:
        answer = yield from self._live("/room/v1/Room/get_info", {"room_id": room})
        return titled(room, _success(*answer))

    def name_streamer(self, room: int, streamer_id: int) -> ApiCall[Details]:
        answer = yield from self._live("/live_user/v1/Master/info", {"uid": streamer_id})
        return Details(room, streamer=name(at(_success(*answer), "info", "uname")) or None)

    def top(self, count: int) -> ApiCall[list[Details]]:
        """Fewer than `count` if the list ends first."""
        rooms: dict[int, Details] = {}
        page, more = 0, True
        while more and len(rooms) < count:
            page, before = page + 1, len(rooms)
            parameters = {"platform": "web", "sort": "online", "page_size": _PAGE_SIZE, "page": page}
            code, data = yield from self._signed("/xlive/web-interface/v1/second/getListByArea", parameters)
            if code == _NOT_LOGGED_IN and rooms:  # as far as a visitor may page
                break
            for item in _items(_success(code, data), "list"):
                if room := number(at(item, "roomid")):  # ranks move between pages, so a room may repeat
                    user, streamer = number(at(item, "uid")), name(at(item, "uname"))
                    rooms.setdefault(room, titled(room, item)._replace(streamer_id=user, streamer=streamer))
            more = len(rooms) > before and at(data, "has_more") != 0
        if not rooms:
            raise ServiceError("the list is empty")
        return list(rooms.values())[:count]

    def _ticket(self, room: int, data: object) -> Ticket:
        settings, token = self._settings(), text(at(data, "token"))
        field = _PORT_FIELDS[settings.room_transport]
        hosts = [
            ChatHost(host, port)
            for entry in _items(data, "host_list")[:10]
            if (host := _host(at(entry, "host"))) and 0 < (port := number(at(entry, field)) or 0) < 65536
        ]
        if not token or not hosts:
            raise ServiceError(f"the service gave no token, or no chat host for {settings.room_transport}")
        visitor = self._visitor().get("buvid3", "")
        return Ticket(
            hosts,
            self.client,
            "/sub",
            [(b"User-Agent", settings.agent.encode()), (b"Origin", _SITE)],
            greeting(room, token, self._user, visitor, settings.room_compression),
        )

    def _live(self, path: str, parameters: dict[str, Any]) -> ApiCall[Answer]:
        yield from self._introduce()
        return (yield from self._get(f"{self._settings().room_live_api}{path}?{urlencode(parameters)}"))

    def _signed(self, path: str, parameters: dict[str, Any]) -> ApiCall[Answer]:
        yield from self._introduce()
        yield from self._fetch_key()
        # A stale key and a refusal get the same answer. Only a second try with a fresh key tells them apart.
        with contextlib.suppress(Distrusted):
            return (yield from self._sign_and_get(path, parameters))
        self._key_expires = 0
        yield from self._fetch_key()
        return (yield from self._sign_and_get(path, parameters))

    def _sign_and_get(self, path: str, parameters: dict[str, Any]) -> ApiCall[Answer]:
        # The service checks this time against its own, so it must follow a clock that was put right.
        query = signed_query(parameters, self._key, time.time())
        return (yield from self._get(f"{self._settings().room_live_api}{path}?{query}"))

    def _visitor(self) -> dict[str, str]:
        return self.visitors.get(self._settings().room_main_api, {})

    def _introduce(self) -> ApiCall[None]:
        if self._visitor():
            return
        endpoint = self._settings().room_main_api
        data = _success(*(yield from self._get(f"{endpoint}/x/frontend/finger/spi")))
        cookies = {
            cookie: value
            for cookie, field in (("buvid3", "b_3"), ("buvid4", "b_4"))
            if _VISITOR_ID.fullmatch(value := text(at(data, field)) or "")
        }
        if "buvid3" not in cookies:
            raise ServiceError("the service gave no visitor cookie")
        self.visitors = {endpoint: cookies}

    def _fetch_key(self) -> ApiCall[None]:
        """The same call says who we are, and a visitor gets the keys along with an error."""
        endpoint, login = asking = self._settings().room_main_api, self._settings().room_login
        if self._now() < self._key_expires and asking == self._key_fetched_with:
            return
        code, data = yield from self._get(f"{endpoint}/x/web-interface/nav")
        if not (key := mixed_key(*(text(at(data, "wbi_img", url)) or "" for url in ("img_url", "sub_url")))):
            raise ServiceError(f"the service gave no signing keys (code {code})")
        self._key, self._key_expires, self._key_fetched_with = key, self._now() + _KEY_SECONDS, asking
        self._user = (at(data, "isLogin") and number(at(data, "mid"))) or 0
        before, self.login_error = self.login_error, _LOGIN_REFUSED if login and not self._user else ""
        if self.login_error and not before:
            log.warning("%s", self.login_error)

    def _get(self, url: str) -> ApiCall[Answer]:
        settings = self._settings()
        cookies = self._visitor() | ({"SESSDATA": settings.room_login} if settings.room_login else {})
        headers = [(b"User-Agent", settings.agent.encode()), (b"Referer", _SITE + b"/")]
        if cookies:
            headers.append((b"Cookie", "; ".join(map("=".join, cookies.items())).encode()))
        answer = json_object((yield Request(url, headers)).decode(errors="replace"))
        if type(code := at(answer, "code")) is not int:
            raise ServiceError("the service's answer is not the JSON that was expected")
        if code == _DISTRUSTED:
            raise Distrusted(_WHY_DISTRUSTED)
        if code == _BLOCKED:
            raise Refused(f"code {code}")
        return Answer(code, at(answer, "data"))


def _success(code: int, data: Any) -> Any:
    # Its message is left out: it could quote the request, login and all.
    if code:
        raise ServiceError(f"the service answered with code {code}")
    return data


def _items(data: object, field: str) -> list[Any]:
    return items if type(items := at(data, field)) is list else []


def _host(value: object) -> str:
    host = (text(value) or "").lower().removesuffix(".")
    try:
        return host if _HOST_NAME.fullmatch(host) else address(host)
    except ValueError:
        return ""
