import pytest

from larbin_py.inputs.larbin_protocol import GREETING, FeedSession
from larbin_py.inputs.seed import Seed

URL = "http://a.test/"
OPTIONS = b"priority:0 depth:5 test:1\n"


def talk(data, tagged=False, size=1 << 20):
    """The seeds, the rejected lines' numbers and the reply, up to the close."""
    session, seeds, rejected, reply = FeedSession(tagged), [], [], b""
    for piece in [*(data[start : start + size] for start in range(0, len(data), size)), b""]:
        batch, answer, close = session.receive(piece)
        seeds += batch.seeds
        rejected += [bad.line for bad in batch.rejected]
        reply += answer
        if close:
            return seeds, rejected, reply
    raise AssertionError("the session did not close")


def test_greeting():
    first, second, *_ = GREETING.split(b"\n")
    assert first == b"Welcome to larbin input system !"
    assert OPTIONS.strip() in second
    assert GREETING.index(b"\n\n") == len(GREETING) - 2


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_a_session(size):
    data = OPTIONS + "http://a.test/\r\n\nnonsense\nhttps://b.test/é\nhttp://c.te".encode()
    seeds = [Seed(URL, URL, depth=5), Seed("https://b.test/%C3%A9", "https://b.test/é", depth=5)]
    assert talk(data, size=size) == (seeds, [4, 6], b"Bye bye...\n")


@pytest.mark.parametrize(
    ("line", "priority", "depth", "again"),
    [
        (b"priority:1depth: 2  test:0 and more\r", 1, 2, True),
        (b"priority:-2 depth:-1 test:7", 2, 0, False),
        (b"priority:99999999999999999999 depth:99999999999999999999 test:1", 2**31 - 1, 2**31 - 1, False),
    ],
)
def test_options(line, priority, depth, again):
    assert talk(line + b"\nhttp://a.test/\n")[0] == [Seed(URL, URL, priority, depth, again=again)]


@pytest.mark.parametrize("line", [b"", b"GET / HTTP/1.1", b" " + OPTIONS, b"depth:5 priority:0 test:1"])
def test_bad_options_end_the_session(line):
    assert talk(line + b"\n" + OPTIONS + b"http://a.test/\n") == ([], [1], b"Incorrect input\nBye bye...\n")


@pytest.mark.parametrize("size", [4096, 1 << 20])
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_an_endless_line_ends_the_session(size, end):
    seeds, rejected, reply = talk(OPTIONS + b"http://a.test/\n" + b"x" * 200_000 + end, size=size)
    assert (len(seeds), rejected, reply) == (1, [3], b"Url submitted too long\nBye bye...\n")


def test_tagged_lines():
    seeds, rejected, _ = talk(OPTIONS + b"12 http://a.test/\nhttp://a.test/\n7:http://a.test/\n", tagged=True)
    assert ([seed.tag for seed in seeds], rejected) == (["12", "7"], [3])
