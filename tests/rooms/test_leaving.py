"""All that a room sent before it is left is stored, or lies in a gap."""

import pytest

from tests.rooms.wire import batch, comment, packet
from tests.support.larbin import wait_for, with_constants

THOUSAND = batch([packet(comment(str(number))) for number in range(1000)], 3)
LEAVES = {
    "the collector was stopped": lambda collector: collector.process.terminate(),
    "the operator paused it": lambda collector: collector.larbin("pause"),
    "no longer listed": lambda collector: collector.reload("roomIds 102 end"),
}


def send_thousands(service, count):
    chat = service.chats[101]
    service.do(lambda: [chat.send(THOUSAND) for _ in range(count)])


@pytest.mark.parametrize(
    ("reason", "transport"), [*((reason, "wss") for reason in LEAVES), ("the collector was stopped", "tcp")]
)
def test_a_burst_is_read_to_its_end_before_the_room_is_left(collector, service, reason, transport):
    collector.larbin.command = with_constants(rooms__link__LEAVE_SECONDS=60)  # for a busy machine
    collector.start(conf=["roomIds 101 end", f"roomTransport {transport}"])
    collector.until("connected", 101)
    send_thousands(service, 20)
    LEAVES[reason](collector)
    assert collector.rows("SELECT room, reason FROM gaps", 1) == [(101, reason)]
    assert collector.texts(101) == [str(number) for number in range(1000)] * 20
    if reason != "the collector was stopped":
        collector.process.terminate()
    assert collector.process.wait(60) == 0


def test_what_there_is_no_time_to_read_lies_in_the_gap_and_fails_the_run(collector, service):
    collector.larbin.command = with_constants(rooms__link__LEAVE_SECONDS=0.1)
    collector.join(101)
    send_thousands(service, 500)
    collector.texts(101, 1)
    collector.stop(expect=1)
    assert "1 room had messages that were never read" in collector.log
    [(started, first, stored)] = collector.rows("SELECT started, min(time), count(*) FROM gaps, comments")
    assert started <= first
    assert stored < 500_000


def test_after_a_kill_the_gap_covers_what_was_unread(collector, service):
    collector.join(101)
    send_thousands(service, 500)
    collector.rows("SELECT id FROM comments", 5000)
    collector.process.kill()
    collector.process.wait()
    wait_for(lambda: not service.chats)
    collector.join(101)
    [(started, first)] = collector.rows("SELECT started, min(time) FROM gaps, comments")
    assert started <= first


def test_a_server_that_no_longer_answers_does_not_hold_up_the_end(collector, service):
    collector.larbin.command = with_constants(rooms__link__LEAVE_SECONDS=600)
    collector.join(101)
    service.say(101, comment("last words"))
    service.chats[101].mute = True
    collector.stop()
    assert collector.texts(101) == ["last words"]


def test_a_resume_while_a_room_is_being_left_goes_back_to_it(collector, service):
    collector.join(101)
    service.chats[101].mute = True
    collector.larbin("pause")
    wait_for(lambda: collector.rooms[101]["state"] != "connected")
    collector.larbin("resume")
    assert collector.gaps(1) == [(101, "the operator paused it")]
