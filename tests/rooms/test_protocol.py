"""The service's formats, against fixed examples and against noise."""

import base64
import contextlib
import json
import random
import subprocess
import sys

import pytest

from larbin_py.net.poller import Poller
from larbin_py.rooms import database, export
from larbin_py.rooms.bilibili.chat import Chat, greeting
from larbin_py.rooms.bilibili.signing import mixed_key, signed_query
from larbin_py.rooms.pacing import retry_wait
from larbin_py.rooms.recorder import Recorder
from larbin_py.rooms.terms import Comment, Count, Details, Event, Garbage, Signal
from tests.rooms.wire import batch, comment, packet, viewers

AUTH = bytes.fromhex(
    "00000077 00100001 00000007 00000001 7b22756964223a302c22726f6f6d6964223a373635343332312c2270726f746f7665"
    "72223a322c226275766964223a22544553544255564944222c22706c6174666f726d223a22776562222c2274797065223a322c22"
    "6b6579223a2254455354544f4b454e227d"
)
ACCEPTED = bytes.fromhex("0000001a 00100001 00000008 00000001 7b22636f6465223a307d")
HEARTBEAT_REPLY = bytes.fromhex("00000014 00100001 00000003 00000000 00000001")
ZLIB_BATCH = bytes.fromhex(
    "000000bc 00100002 00000005 00000000 789c636060a86110600001561051ad949c9ba264a5e4e2e8e71b1aef1becaea4a394"
    "999796af64151d6da063a86364aa6368666e6e6e64086458184081a191b18e89918e818e9241a2619251b2718a52ac8ed293bd0b"
    "9e2eddab9091a9a403d4ab14a2a5a5a504540384b13ad1b1b1b540eb02b1d9edefe7e3e9e71a1fe4e8e71defec1fea170274434a"
    "6249a2921550457e695e89929505d0bcfcbc9cccbcd478a888a5696d2d0049d0327d"
)
BROTLI_BATCH = bytes.fromhex(
    "00000050 00100003 00000005 00000000 8b1d800000003c0010000000000005000000007b22636d64223a2257415443484544"
    "5f4348414e4745222c2264617461223a7b226e756d223a313233347d7d03"
)
EXAMPLES = ACCEPTED + HEARTBEAT_REPLY + ZLIB_BATCH + BROTLI_BATCH
MEANING = [
    Signal.ACCEPTED,
    Signal.HEARTBEAT_ANSWERED,
    Comment(7, 1.0, 1800000000.123, None, "T***", "你好 hi", "text", None, None, None, None, None, False),
    Count(7, 1.0, "online", 95),
    Count(7, 1.0, "ranked", 80),
    Count(7, 1.0, "watched", 1234),
]


def read(*pieces, in_messages=True):
    chat = Chat(7, set, in_messages=in_messages)
    return [item for piece in pieces for item in chat.read(piece, 1.0) if item is not Signal.ALIVE]


def test_the_worked_signature():
    keys = ("d0350a6fd0431005f7c3de77fdeb0211", "878d51e08dee2e1e33d68f96e5d43ff2")
    key = mixed_key(*(f"https://images.test/wbi/{key}.png" for key in keys))
    assert key == "1ec3fd785d41d5edbea370e320001ed0"
    assert signed_query({"web_location": "444.8", "type": 0, "id": 7654321}, key, 1800000000.9) == (
        "id=7654321&type=0&web_location=444.8&wts=1800000000&w_rid=6340ed2dfffd675d36e60ad27437fea0"
    )
    assert signed_query({"a": "(你 !/)"}, key, 1).startswith("a=%E4%BD%A0%20%2F&wts=1&")


def test_what_we_send():
    assert greeting(7654321, "TESTTOKEN", 0, "TESTBUVID", "zlib") == AUTH
    assert Chat.heartbeat == bytes.fromhex("00000010 00100001 00000002 00000001")


def test_the_example_packets_however_they_are_split():
    assert read(EXAMPLES) == MEANING
    for size in range(1, 60):
        pieces = [EXAMPLES[at : at + size] for at in range(0, len(EXAMPLES), size)]
        assert read(*pieces, in_messages=False) == MEANING


@pytest.mark.parametrize("echo", [b"{}", b"[object Object]", b"[object Object] and then some"])
def test_the_echo_after_a_heartbeat_reply_is_dropped(echo):
    assert read(HEARTBEAT_REPLY + echo, BROTLI_BATCH) == [Signal.HEARTBEAT_ANSWERED, MEANING[-1]]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (ZLIB_BATCH[:-1], "cut short"),
        (bytes.fromhex("00000010 000f0000 00000005 00000000"), "header of 15"),
        (bytes.fromhex("00000000 00100000 00000005 00000000"), "claims 0 bytes"),
        (packet(ZLIB_BATCH[16:-1], 5, 2), "zlib batch is damaged"),
        (packet(BROTLI_BATCH[16:-9], 5, 3), "brotli batch is damaged"),
        (packet(b"", 5, 4), "unknown version 4"),
        (batch([batch([ZLIB_BATCH], 2)], 3), "nested too deeply"),
        (batch([bytes(9_000_000)], 2), "unpacks to over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_garbage_is_named(data, why):
    with pytest.raises(Garbage, match=why):
        read(data)


def test_commands_are_matched_exactly_up_to_a_colon():
    def kinds(command):
        return [(type(item), item.kind) for item in read(packet(comment("hi") | {"cmd": command}))]

    assert kinds("DANMU_MSG:4:0:2:2:2:0") == [(Comment, "text")]
    assert kinds("DANMU_MSG_MIRROR") == [(Comment, "text")]
    assert kinds("RECALL_DANMU_MSG") == [(Event, "RECALL_DANMU_MSG")]
    assert kinds(None) == kinds("STOP_LIVE_ROOM_LIST") == []


def test_odd_values_cost_no_comment():
    odd = json.dumps(comment("half \ud83d", uid=str(2**62), sent=2**60)).encode()
    [item] = read(packet(odd))
    assert (item.text, item.user_id, item.sent) == ("half ?", 2**62, None)
    [item] = read(packet({"cmd": "DANMU_MSG", "info": {"text": "a new shape"}}))
    assert (item.kind, json.loads(item.data)["info"]) == ("DANMU_MSG", {"text": "a new shape"})


def test_only_this_rooms_lock_counts_and_a_new_title_is_taken():
    assert Signal.LOCKED in read(packet({"cmd": "ROOM_LOCK", "roomid": "7"}))
    assert Signal.LOCKED not in read(
        packet({"cmd": "ROOM_LOCK", "roomid": 8}), packet({"cmd": "ROOM_BLOCK_MSG"})
    )
    assert read(packet({"cmd": "ROOM_CHANGE", "data": {"title": "new"}}))[1] == Details(7, title="new")


GIFT = b"\x08\x01\x12\x03\xe8\x8a\xb1\x18\x02\x38\xd0\x0f\x42\x04gold\x65\0\0\0\0"
GIFT_MESSAGE = {
    "cmd": "SEND_GIFT_V2",
    "data": {"pb": base64.b64encode(b"\x12\x03Mei\x52%c%b" % (len(GIFT), GIFT)).decode()},
}


def test_protobuf_gifts_are_spelled_out():
    [event] = read(packet(GIFT_MESSAGE))
    gift = {"id": 1, "name": "花", "num": 2, "total_coin": 2000, "coin_type": "gold"}
    assert json.loads(event.data) == GIFT_MESSAGE | {"decoded": {"uname": "Mei", "gifts": [gift]}}


def test_damaged_bytes_give_items_or_garbage_and_nothing_else():
    chance, sound = random.Random(1), EXAMPLES + packet(comment("hi")) + packet(GIFT_MESSAGE)
    refused = 0
    for _ in range(3000):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            read(bytes(data), in_messages=chance.random() < 0.5)
        except Garbage:
            refused += 1
    assert 0 < refused < 3000


def test_messages_of_any_shape_can_be_stored_and_exported(tmp_path):
    chance = random.Random(2)
    odd = [
        None,
        True,
        -1,
        2**64,
        1.5,
        float("nan"),
        "",
        "9" * 30,
        "٣",
        "\ud800",
        "\0",
        [],
        {},
        [[]],
        {"0": 1},
    ]

    def warp(value):
        if chance.random() < 0.06:
            return chance.choice(odd)
        if isinstance(value, list):
            return [warp(item) for item in value[: None if chance.random() < 0.9 else chance.randrange(4)]]
        return {key: warp(item) for key, item in value.items()} if isinstance(value, dict) else value

    samples = [comment("hi", medal=[1, "m", "s", 7]), viewers(2, 1), GIFT_MESSAGE]
    samples.append({"cmd": "ROOM_CHANGE", "data": {"title": "t", "area_name": "a"}})
    items = read(*(packet(json.dumps(warp(chance.choice(samples))).encode()) for _ in range(3000)))
    with contextlib.closing(Poller()) as poller:
        recorder = Recorder(poller, tmp_path / "rooms.db")
        for item in items:
            recorder.add(item)
        recorder.close()
    with database.reading(tmp_path / "rooms.db") as db:
        for table, kind in (("comments", Comment), ("counts", Count), ("events", Event)):
            rows = [json.loads(line.encode()) for line in export.lines(db, table, [], as_csv=False)]
            assert len(rows) == sum(isinstance(item, kind) for item in items) > 100


def test_retry_waits_double_to_five_minutes_with_jitter():
    for failures, middle in ((0, 2), (1, 4), (7, 256), (8, 300), (5000, 300)):
        waits = {retry_wait(2, failures) for _ in range(50)}
        assert len(waits) > 40
        assert middle * 0.75 <= min(waits) <= max(waits) <= middle * 1.25


def test_the_package_needs_nothing_of_a_crawl():
    program = "import sys, larbin_py.rooms.collector, larbin_py.rooms.export; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    above = tuple(f"larbin_py.{package}" for package in ("engine", "jobs", "cli", "status"))
    assert "larbin_py.rooms.room" in modules
    assert not [module for module in modules if module.startswith(above)]
