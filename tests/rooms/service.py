"""A stand-in for the live service on loopback: its API, its three chat transports, and its ways of failing.

It runs an asyncio loop in a thread. Tests set its attributes, and act on chats through `Service.do`.
"""

import asyncio
import base64
import contextlib
import gzip
import hashlib
import json
import secrets
import socket
import struct
import threading
import time
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, urlsplit

from tests.rooms.wire import batch, frame, packet
from tests.support.web import reply, server_tls

MAIN, LIVE, CHAT_HOSTS = "main.test", "live.test", ("a.chat.test", "b.chat.test", "c.chat.test")
LOGIN, USER = "0a1b2c3d%2C1815552000%2Cabcde%2A11", 4242
VISITOR = "5EED-0000-TEST-infoc"
_MIX = "46 47 18 2 53 8 23 32 15 50 10 31 58 3 45 35 27 43 5 49 33 9 42 19 29 28 14 39 12 38 41 13"

Call = namedtuple("Call", "name query headers time")


@dataclass
class Room:
    id: int
    short_id: int = 0
    is_locked: bool = False
    is_hidden: bool = False
    encrypted: bool = False
    on_auth: str = "accept"  # or "refuse" (code -101), "hang up", "accept and hang up", "ignore"
    title: str = ""

    def info(self):
        return {"title": self.title or f"直播 {self.id}", "area_name": "Chat"}


def answer(data=None, code=0, status=200, **headers):
    body = json.dumps(
        {"code": code, "message": str(code), "ttl": 1} | ({} if data is None else {"data": data})
    )
    return reply(gzip.compress(body.encode()), status, "application/json", Content_Encoding="gzip", **headers)


class Service:
    def __init__(self, authority, rooms=()):
        self.rooms = {room: Room(room) for room in rooms}
        self.top = []
        self.keys = [secrets.token_hex(16), secrets.token_hex(16)]
        self.tokens = {}
        self.login = LOGIN  # the one that has not expired
        self.overrides = {}  # by the last word of a call's path: a reply, b"" for none, or a function for either
        self.chat_hosts = list(CHAT_HOSTS)
        self.upgrade_reply = None  # to send in place of 101
        self.most_chats = None
        self.heartbeat_timeout = 70
        self.echo = b""  # uncounted bytes after a heartbeat's reply, besides the heartbeat's own body
        self.calls = []
        self.dialled = []  # when each chat connection came
        self.chats = {}  # the accepted one of each room
        self.history = defaultdict(list)  # every chat that greeted, by room
        self.faults = []  # what a good client would not have done
        self.on_join = lambda chat: None
        self.peers = set()

        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self._servers = []
        tls = server_tls(authority, MAIN, LIVE, *CHAT_HOSTS)
        self.api_port = self._listen(lambda: _ApiPeer(self), tls)
        self.plain_api_port = self._listen(lambda: _ApiPeer(self), None)
        self.ports = {
            "wss_port": self._listen(lambda: Chat(self, "wss"), tls),
            "ws_port": self._listen(lambda: Chat(self, "ws"), None),
            "port": self._listen(lambda: Chat(self, "tcp"), None),
        }

    @property
    def endpoints(self):
        return [f"roomMainApi https://{MAIN}:{self.api_port}", f"roomLiveApi https://{LIVE}:{self.api_port}"]

    def _listen(self, peer, tls):
        starting = self.loop.create_server(peer, "127.0.0.1", 0, ssl=tls, backlog=2048)
        self._servers.append(asyncio.run_coroutine_threadsafe(starting, self.loop).result())
        return self._servers[-1].sockets[0].getsockname()[1]

    def do(self, action, *arguments, **options):
        async def call():
            return action(*arguments, **options)

        return asyncio.run_coroutine_threadsafe(call(), self.loop).result()

    def say(self, room, *messages, **options):
        self.do(self.chats[room].say, *messages, **options)

    def named(self, name):
        return [call for call in self.calls if call.name == name]

    def close(self):
        for server in self._servers:
            self.do(server.close)
        self.do(lambda: [peer.transport.abort() for peer in list(self.peers)])
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

    def respond(self, target, headers):
        url, host = urlsplit(target), headers["host"].rpartition(":")[0]
        call = Call(url.path.rpartition("/")[2], dict(parse_qsl(url.query)), headers, time.time())
        self.calls.append(call)
        override = self.overrides.get(call.name)
        if (override := override(call) if callable(override) else override) is not None:
            return override
        cookies = dict(pair.split("=", 1) for pair in headers.get("cookie", "").split("; ") if pair)
        user = USER if cookies.get("SESSDATA") == self.login else 0
        trusted = cookies.get("buvid3") == VISITOR and self._is_signed(call.query)
        match host, url.path:
            case "main.test", "/x/frontend/finger/spi":
                return answer({"b_3": VISITOR, "b_4": "5EED-4444+test/=="})
            case "main.test", "/x/web-interface/nav":
                img, sub = (f"https://images.test/bfs/wbi/{key}.png" for key in self.keys)
                data = {"isLogin": bool(user), "wbi_img": {"img_url": img, "sub_url": sub}}
                return answer(data | {"mid": user}) if user else answer(data, -101)
            case "live.test", "/room/v1/Room/room_init":
                return self._room(call.query["id"], 60004, lambda room: vars(room))
            case "live.test", "/room/v1/Room/get_info":
                return self._room(call.query["room_id"], 1, Room.info)
            case "live.test", "/live_user/v1/Master/info":
                uid = int(call.query["uid"])
                return answer({"info": {"uid": uid, "uname": f"主播{uid - 7}"}, "follower_num": 9})
            case "live.test", "/xlive/web-room/v1/index/getDanmuInfo":
                return self._token(call, user) if trusted else answer(code=-352)
            case "live.test", "/xlive/web-interface/v1/second/getListByArea":
                return self._page(int(call.query["page"]), user) if trusted else answer(code=-352)
        self.faults.append(f"asked {host} for {url.path}")
        return reply("not found", 404)

    def _is_signed(self, query):
        both = "".join(self.keys)
        signed = "&".join(f"{name}={quote(query[name], '')}" for name in sorted(query) if name != "w_rid")
        digest = hashlib.md5((signed + "".join(both[int(at)] for at in _MIX.split())).encode()).hexdigest()
        return query.get("w_rid") == digest and abs(int(query["wts"]) - time.time()) < 600

    def _room(self, asked, unknown, fields):
        room = self.rooms.get(int(asked)) or next(
            (r for r in self.rooms.values() if r.short_id == int(asked)), None
        )
        if not room:
            return answer([], unknown)
        ids = {"room_id": room.id, "short_id": room.short_id, "uid": room.id + 7, "live_status": 1}
        return answer(ids | fields(room))

    def _token(self, call, user):
        self.tokens[token := secrets.token_urlsafe()] = (
            int(call.query["id"]),
            user,
            call.headers["user-agent"],
        )
        return answer(
            {"token": token, "host_list": [{"host": host} | self.ports for host in self.chat_hosts]}
        )

    def _page(self, page, user):
        if page > 10 and not user:
            return answer(code=-101)
        rooms = [
            {"roomid": room, "uid": room + 7, "uname": f"主播{room}", "title": f"top {room}", "online": 9}
            for room in self.top[(page - 1) * 30 : page * 30]
        ]
        return answer({"list": rooms, "has_more": int(len(self.top) > page * 30)})


class _Peer(asyncio.Protocol):
    def __init__(self, service):
        self.service, self.buffer = service, b""

    def connection_made(self, transport):
        self.transport = transport
        self.service.peers.add(self)

    def connection_lost(self, error):
        self.service.peers.discard(self)

    def take_request(self):
        head, whole, rest = self.buffer.partition(b"\r\n\r\n")
        if not whole:
            return None
        self.buffer, (first, *lines) = rest, head.decode().split("\r\n")
        return first.split()[1], {
            name.lower(): value for name, value in (line.split(": ", 1) for line in lines)
        }


class _ApiPeer(_Peer):
    def data_received(self, data):
        self.buffer += data
        if request := self.take_request():
            self.transport.write(self.service.respond(*request))


class Chat(_Peer):
    def __init__(self, service, kind):
        super().__init__(service)
        self.kind, self.headers, self.auth, self.room = kind, None, None, None
        self.time, self.heartbeats, self.pongs = time.time(), [], []
        self.mute = self.ended = False  # a mute one stays open, but sends nothing
        self._timeout = None
        service.dialled.append(self.time)

    def connection_made(self, transport):
        super().connection_made(transport)
        self._hang_up_in(5)

    def connection_lost(self, error):
        super().connection_lost(error)
        self._timeout.cancel()
        self.forget()

    def forget(self):
        self.ended = self.ended or time.time()
        if self.service.chats.get(self.room) is self:
            del self.service.chats[self.room]

    def _hang_up_in(self, seconds):
        if self._timeout:
            self._timeout.cancel()
        self._timeout = self.service.loop.call_later(seconds, self.hang_up)

    def hang_up(self):
        self.forget()
        self.transport.close()

    def reset(self):
        self.forget()
        with contextlib.suppress(OSError):
            sock = self.transport.get_extra_info("socket")
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.transport.abort()

    def write(self, data):
        if not self.mute and not self.transport.is_closing():
            self.transport.write(data)

    def send(self, packets):
        self.write(packets if self.kind == "tcp" else frame(packets))

    def say(self, *messages, version=None):
        self.send(batch(map(packet, messages), self.auth["protover"] if version is None else version))

    def data_received(self, data):
        self.buffer += data
        if self.kind == "tcp":
            while 16 <= (size := int.from_bytes(self.buffer[:4])) <= len(self.buffer):
                whole, self.buffer = self.buffer[:size], self.buffer[size:]
                self._on_packet(whole)
        elif self.headers:
            self._read_frames()
        elif request := self.take_request():
            self._upgrade(*request)

    def _upgrade(self, target, headers):
        self.headers = headers
        if target != "/sub" or "cookie" in headers:
            self.service.faults.append(f"upgraded {target} with {list(headers)}")
        proof = hashlib.sha1(f"{headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode())
        self.write(
            self.service.upgrade_reply
            or b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %b\r\n\r\n"
            % base64.b64encode(proof.digest())
        )

    def _read_frames(self):
        while len(data := self.buffer) >= 6:
            size, start = (int.from_bytes(data[2:4]), 8) if data[1] & 127 == 126 else (data[1] & 127, 6)
            if len(data) < start + size:
                return
            mask, self.buffer = data[start - 4 : start], data[start + size :]
            payload = bytes(byte ^ mask[at % 4] for at, byte in enumerate(data[start : start + size]))
            if data[0] == 0x82 and data[1] & 128:
                self._on_packet(payload)
            elif data[0] == 0x8A:
                self.pongs.append(payload)
            elif data[0] == 0x88:
                self.hang_up()
            else:
                self.service.faults.append(f"sent the frame {data[:2].hex()}")

    def _on_packet(self, data):
        size, header_size, version, operation, sequence = struct.unpack(">IHHII", data[:16])
        if (size, header_size, version, sequence, operation) != (len(data), 16, 1, 1, 2 if self.auth else 7):
            self.service.faults.append(f"sent the packet {data[:16].hex()}")
        elif operation == 7:
            self._on_auth(json.loads(data[16:]))
        else:
            self.heartbeats.append(time.time())
            self._hang_up_in(self.service.heartbeat_timeout)
            self.send(packet((1).to_bytes(4), 3, 1) + data[16:] + self.service.echo)

    def _on_auth(self, auth):
        service, self.auth, self.room = self.service, auth, auth["roomid"]
        service.history[self.room].append(self)
        if (auth["buvid"], auth["platform"], auth["type"]) != (VISITOR, "web", 2):
            service.faults.append(f"greeted with {auth}")
        room, user, agent = service.tokens.get(auth["key"], (None, 0, ""))
        how = service.rooms[self.room].on_auth
        if room != self.room or how == "refuse" or (self.headers and self.headers["user-agent"] != agent):
            self.send(packet({"code": -101}, 8, 1))
            self.hang_up()
        elif user != auth["uid"] or how == "hang up" or len(service.chats) == service.most_chats:
            self.hang_up()
        elif how == "accept and hang up":
            self.send(packet({"code": 0}, 8, 1))
            self.hang_up()
        elif how != "ignore":
            if self.room in service.chats:
                service.faults.append(f"opened a second connection to room {self.room}")
            service.chats[self.room] = self  # First, since a test may look as soon as the client is in.
            self.send(packet({"code": 0}, 8, 1))
            self._hang_up_in(service.heartbeat_timeout)
            service.on_join(self)
