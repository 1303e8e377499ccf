"""Rooms, end to end, while the service behaves."""

import itertools
import json
import select
import socket
import time

import pytest

from tests.rooms.service import CHAT_HOSTS, LIVE, LOGIN, MAIN, USER, answer
from tests.rooms.wire import batch, comment, frame, packet, viewers
from tests.support.larbin import wait_for
from tests.support.web import CLOSE


@pytest.mark.parametrize(("transport", "compression"), [("wss", "brotli"), ("ws", "zlib"), ("tcp", "zlib")])
def test_stores_comments_counts_and_events(collector, service, transport, compression):
    conf = [f"roomTransport {transport}", f"roomCompression {compression}", "roomSkipEvents like_info end"]
    collector.join(101, 102, conf=conf)
    collector.until("connected", 101, streamer="主播101")
    chat, gift = service.chats[101], {"cmd": "SEND_GIFT", "data": {"giftName": "花", "num": 2}}
    assert (chat.kind, chat.auth["protover"]) == (transport, {"zlib": 2, "brotli": 3}[compression])

    fan = comment("你好", user="Mei", uid=77, message_id="abc", medal=[21, "猫", "Streamer", 101])
    service.say(101, fan, gift, {"cmd": "LIKE_INFO"}, viewers(95, 80))
    for version in (0, 2, 3):
        service.say(101, comment(f"v{version}"), version=version)
    service.say(102, viewers(None, 5), {"cmd": "WATCHED_CHANGE", "data": {"num": 1234}})

    assert collector.texts(101, 4) == ["你好", "v0", "v2", "v3"]
    columns = "sent, user_id, user, kind, medal, medal_level, guard_level, message_id"
    assert collector.rows(f"SELECT {columns} FROM comments LIMIT 2") == [
        (1800000000.123, 77, "Mei", "text", "猫", 21, 3, "abc"),
        (1800000000.123, None, "T***", "text", None, None, 3, "0" * 32),
    ]
    assert sorted(collector.rows("SELECT room, metric, value FROM counts", 4)) == [
        (101, "online", 95),
        (101, "ranked", 80),
        (102, "ranked", 5),
        (102, "watched", 1234),
    ]
    assert [json.loads(data) for (data,) in collector.rows("SELECT data FROM events")] == [gift]
    assert collector.rows(
        "SELECT id, streamer_id, streamer, title FROM rooms WHERE streamer NOT NULL", 2
    ) == [
        (101, 108, "Streamer", "直播 101"),
        (102, 109, "主播102", "直播 102"),
    ]

    status, rooms = collector.status, collector.rooms
    assert status["summary"].startswith("2 of 2 rooms connected | 4 comments")
    assert status["comments"] == rooms[101]["comments"] == 4
    assert status["comments_per_min"] > 0 == rooms[102]["comments_per_min"]
    assert (rooms[101]["viewers"], rooms[102]["viewers"], rooms[101]["streamer"]) == (95, None, "Streamer")
    assert [line["text"] for line in rooms[101]["latest"]] == ["v0", "v2", "v3"]
    collector.stop()
    assert collector.rows("SELECT ended, reason FROM gaps") == [(None, "the collector was stopped")] * 2


def test_lottery_and_mirrored_comments_are_marked_among_the_others(collector, service):
    mirrored = comment("from next door") | {"cmd": "DANMU_MSG_MIRROR"}
    collector.join(101)
    service.say(101, comment("plain"), comment("count me in", lottery=2), mirrored)
    expected = [("plain", 0, 0), ("count me in", 1, 0), ("from next door", 0, 1)]
    assert collector.rows("SELECT text, lottery, mirrored FROM comments", 3) == expected
    exported = map(json.loads, collector.run("--export", "comments").stdout.splitlines())
    assert [(row["text"], row["lottery"], row["mirrored"]) for row in exported] == expected

    collector.reload("roomSkipEvents DANMU_MSG_MIRROR end")
    service.say(101, mirrored, comment("last"))
    assert collector.texts(101, 4)[3:] == ["last"]
    assert not collector.rows("SELECT * FROM events")


def test_a_title_that_changed_in_a_gap_is_found(collector, service):
    collector.join(101)
    collector.until("connected", 101, title="直播 101", streamer="主播101")
    service.rooms[101].title = "a new game"
    service.do(service.chats[101].hang_up)
    collector.rows("SELECT id FROM rooms WHERE title = 'a new game' AND streamer = '主播101'", 1)
    assert len(service.named("info")) == 1


def test_the_defaults_are_gentle(collector, service):
    # The chat hosts get past the guard by having the name of an endpoint, so nothing else need be set.
    service.chat_hosts = [LIVE]
    collector.join(101, 102, conf=["#guarded"], quick=False)
    assert (collector.larbin.folder / "rooms.conf").read_text().split("\n")[:-1] == service.endpoints

    names = [call.name for call in service.calls]
    assert names[:6] == ["spi", "room_init", "nav", "getDanmuInfo", "room_init", "getDanmuInfo"]
    assert all(after.time - before.time >= 1 for before, after in itertools.pairwise(service.calls))
    assert {call.headers["user-agent"].partition("/")[0] for call in service.calls} == {"larbin-py"}
    assert [chat.kind for chat in service.chats.values()] == ["wss", "wss"]
    assert len(service.chats[101].heartbeats) == 1

    cut = time.time()
    service.do(lambda: [chat.hang_up() for chat in list(service.chats.values())])
    collector.until("connected", 101, 102, reconnects=1)
    first, second = service.dialled[2:]
    assert first - cut >= 1.5
    assert second - cut >= 2.5


def test_heartbeats_keep_a_connection_and_their_echo_does_no_harm(collector, service):
    service.echo = b"[object Object]"
    collector.join(101, conf=["roomHeartbeat 0.1"])
    chat = service.chats[101]
    service.do(chat.write, frame(b"there?", opcode=9))
    wait_for(lambda: len(chat.heartbeats) > 4 and chat.pongs == [b"there?"])
    assert service.history[101] == [chat]


@pytest.mark.parametrize("transport", ["wss", "tcp"])
def test_split_merged_and_huge_packets_arrive_in_order_up_to_the_close(collector, service, transport):
    collector.join(101, conf=[f"roomTransport {transport}"])
    chat, texts = service.chats[101], [str(number) for number in range(4010)]
    packets = [packet(comment(text)) for text in texts]
    data = batch(packets[:5], 3) + packet(b"?", operation=99) + batch(packets[5:10], 0)
    for at in range(0, len(data), 97):
        piece = data[at : at + 97]
        service.do(
            chat.write, piece if transport == "tcp" else frame(piece, 0 if at else 2, at + 97 >= len(data))
        )
    service.do(lambda: (chat.send(batch(packets[10:2010], 3) + batch(packets[2010:], 2)), chat.hang_up()))
    assert collector.gaps(1) == [(101, "the server closed the connection")]
    assert collector.texts(101) == texts


def test_a_room_has_one_connection_however_it_is_named(collector, service):
    service.rooms[101].short_id, service.rooms[102].short_id, service.top = 1, 2, [101]
    collector.start(1, 101, "https://live.bilibili.com/2?from=search", "--top", 1)
    collector.until("connected", 101, 102)
    assert list(collector.rooms) == [101, 102]
    assert len(service.dialled) == 2
    assert collector.rows("SELECT id, short_id FROM rooms ORDER BY id", 2) == [(101, 1), (102, 2)]


def test_rooms_join_and_leave_with_the_top_list_which_stays_if_it_fails(collector, service):
    service.top = [101, 102, 103]
    collector.start("--top", 2, conf=["roomRefresh 0.1", "maxRooms 2"])
    collector.until("connected", 101, 102)
    assert (collector.rooms[101]["streamer"], collector.rooms[101]["title"]) == ("主播101", "top 101")

    service.top = [103, 101, 102]
    collector.until("connected", 101, 103)
    wait_for(lambda: 102 not in service.chats)
    assert collector.rows("SELECT room, ended, reason FROM gaps", 1) == [(102, None, "no longer listed")]

    for failure in (answer(status=502), answer({"list": []}), answer([], -400)):
        service.overrides["getListByArea"], asked = failure, len(service.calls)
        wait_for(lambda asked=asked: len(service.calls) > asked + 2)
        assert sorted(collector.rooms) == [101, 103]
    assert "no new top list" in collector.status["summary"]
    assert len(service.history[101]) == 1


def test_a_room_that_was_on_the_top_list_stays_while_there_is_space(collector, service):
    conf = ["roomRefresh 0.1", "maxRooms 2"]
    service.top = [101]
    collector.start("--top", 1, conf=conf)
    collector.until("connected", 101)
    service.top = [102]
    collector.until("connected", 101, 102)
    service.say(101, comment("no longer on top"))
    assert collector.texts(101, 1) == ["no longer on top"]
    assert not collector.rows("SELECT * FROM gaps")

    collector.stop()
    wait_for(lambda: not service.chats)
    collector.start("--top", 1, conf=conf)
    collector.until("connected", 101, 102)

    service.top = [103]  # the room that has been off the list longest makes way
    collector.until("connected", 102, 103)
    open_gaps = "SELECT room, reason FROM gaps WHERE ended IS NULL"
    wait_for(lambda: collector.rows(open_gaps) == [(101, "no longer listed")], "the next commit")
    assert "a higher maxRooms would keep it" in collector.log

    collector.stop()
    wait_for(lambda: not service.chats)
    collector.join(101)
    assert list(collector.rooms) == [101]


def test_the_top_list_is_paged_as_far_as_a_visitor_may(collector, service):
    service.top = [1000, *range(1000, 1400)]
    collector.start("--top", 400, conf=["maxRooms 400"])
    wait_for(lambda: collector.rooms)
    assert list(collector.rooms) == list(range(1000, 1299))
    assert len(service.named("getListByArea")) == 11


def test_named_rooms_come_before_the_top_list_under_the_cap(collector, service):
    service.top = [101, 102]
    collector.start(103, "--top", 2, conf=["maxRooms 2"])
    collector.until("connected", 103, 101)
    assert list(collector.rooms) == [103, 101]
    assert "maxRooms is 2, which leaves out 1 room" in collector.log


def test_a_changed_file_and_a_reload_need_no_restart(collector, service):
    (file := collector.larbin.folder / "list.txt").write_text("101\n")
    collector.start("list.txt")
    collector.until("connected", 101)
    file.write_text("101\n10x\n")
    wait_for(lambda: "list.txt:2: '10x' is not a room" in collector.log)
    assert list(collector.rooms) == [101]
    file.write_text("102\n")
    collector.until("connected", 102)
    collector.reload("roomIds 103 end", "roomTransport tcp")
    collector.until("connected", 102, 103)
    assert {room: chat.kind for room, chat in service.chats.items()} == {102: "wss", 103: "tcp"}


def test_pause_leaves_the_rooms_and_resume_goes_back(collector, service):
    collector.join(101)
    collector.larbin("pause")
    collector.until("paused", 101)
    wait_for(lambda: not service.chats)
    collector.larbin("resume")
    assert collector.gaps(1) == [(101, "the operator paused it")]
    collector.larbin("stop")
    assert collector.process.wait(30) == 0


def test_limit_time_ends_it_and_exit_at_end_does_not(collector, service):
    done = collector.run(101, conf=["limitTime 0.01", "exitAtEnd"], expect=None)
    assert done.returncode == 0 or "no room was joined" in done.stderr  # a slow machine may not get that far
    assert "limitTime is reached" in done.stderr


@pytest.mark.parametrize("source", ["argument", "file"])
def test_the_login_goes_to_the_api_and_nowhere_else(collector, service, tmp_path, source):
    (tmp_path / "cookie").write_text(f"theme=dark; SESSDATA={LOGIN}; other=1\r\n")
    setting = f"roomLogin {LOGIN if source == 'argument' else f'file:{tmp_path}/cookie'}"
    service.overrides["get_info"] = lambda call: answer({"echo": call.headers["cookie"]}, -400)
    collector.start(101, "-s", setting)
    collector.until("connected", 101)
    wait_for(lambda: service.named("get_info"))
    shown = json.dumps(collector.status) + collector.larbin("check", "-s", setting).stdout
    collector.stop()

    assert service.history[101][0].auth["uid"] == USER
    assert all(call.headers["cookie"].endswith(f"SESSDATA={LOGIN}") for call in service.calls)
    assert set(collector.larbin.dns.asked) == {MAIN, LIVE, CHAT_HOSTS[0]}
    assert "roomLogin ***" in shown
    assert LOGIN[:12] not in shown
    files = [file for file in collector.larbin.folder.rglob("*") if file.is_file()]
    assert collector.file in files
    assert not [file for file in files if LOGIN[:12].encode() in file.read_bytes()]


def test_an_expired_login_is_reported_and_goes_on_as_a_visitor(collector, service):
    collector.join(101, conf=["roomLogin expired"])
    assert service.chats[101].auth["uid"] == 0
    assert "does not take roomLogin" in collector.log


def test_a_login_that_expires_during_a_run_costs_one_try(collector, service):
    collector.start(conf=[f"roomLogin {LOGIN}", "roomIds 101 end"])
    collector.until("connected", 101)
    service.login = "a-newer-one"
    collector.reload(f"roomLogin {LOGIN}", "roomIds 101 102 end")
    collector.until("connected", 102)
    assert [chat.auth["uid"] for chat in service.history[102]] == [USER, 0]
    assert "does not take roomLogin" in collector.status["summary"]

    service.tokens.clear()
    service.do(service.chats[101].hang_up)
    collector.until("connected", 101, reconnects=1)
    assert service.chats[101].auth["uid"] == 0

    collector.reload("roomLogin a-newer-one", "roomIds 101 102 end")
    service.do(service.chats[101].hang_up)
    collector.until("connected", 101, reconnects=2)
    assert service.chats[101].auth["uid"] == USER
    assert "roomLogin" not in collector.status["summary"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "no rooms to collect"),
        (("12a",), "'12a' is not a room, such as 1234 or https://live.bilibili.com/1234, nor a file"),
        (("--top", 101), "101 rooms are asked for, but maxRooms is 100"),
        ((101, "--format", "csv"), "go with --export"),
        ((101, "-s", 'roomLogin "top secret"'), "roomLogin: takes the value of the SESSDATA cookie"),
    ],
)
def test_a_bad_call_says_why_and_asks_nothing(collector, service, arguments, message):
    errors = collector.run(*arguments, expect=2).stderr
    assert message in errors
    assert "top secret" not in errors
    assert not service.calls
    assert not collector.file.parent.exists()


def test_a_proxy_carries_the_api_and_the_chat(collector, service, serve):
    def tunnel(request):
        with socket.create_connection(("127.0.0.1", request.target.rpartition(":")[2])) as far:
            request.socket.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                for end in select.select([far, request.socket], [], [])[0]:
                    if not (data := end.recv(65536)):
                        return CLOSE
                    (far if end is request.socket else request.socket).sendall(data)

    proxy = serve(default=tunnel)
    collector.join(101, conf=[f"proxy 127.0.0.1 {proxy.port}", "#guarded"])
    assert {request.target.partition(":")[0] for request in proxy.requests} == {MAIN, LIVE, CHAT_HOSTS[0]}
    assert not collector.larbin.dns.asked
