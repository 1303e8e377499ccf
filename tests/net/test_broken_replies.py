"""Replies that real servers send and browsers show, arriving whole and in small pieces."""

import gzip
import random
import zlib
from compression import zstd

import brotli
import pytest

from larbin_py.net.codings import DecodedTooBig, decode, decode_at_once
from larbin_py.net.failure import Failure
from larbin_py.net.http import HttpReader, read_stored
from tests.support.web import CLOSE, page

OK = b"HTTP/1.1 200 OK\r\n"
HI = b'<a href="?next">hi</a>'
LENGTH = b"Content-Length: %d\r\n" % len(HI)
END = LENGTH + b"\r\n" + HI
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
SIZE = b"%x" % len(HI)


def coded(name, body):
    return OK + b"Content-Encoding: %b\r\nContent-Length: %d\r\n\r\n%b" % (name, len(body), body)


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


SHOWN = {
    "illegal names": OK + b"a/b.php: x\r\nPHP Warning: y\r\nContent Type: text/html\r\nno colon\r\n" + END,
    "empty name": OK + b": x\r\n" + END,
    "space before colon": OK + b"Set-Cookie : a=1\r\nContent-Length : %d\r\n\r\n%b" % (len(HI), HI),
    "folded": OK + b"X-A: 1\r\n\t2\r\n" + END,
    "folded first": OK + b" X-A: 1\r\n" + END,
    "controls in value": OK + b"X-A: a\0b\rc\x0bd\r\n" + END,
    "non-ASCII": b"HTTP/1.1 200 \xe6\x88\x90\r\nX-\xe9: \xff\r\n" + END,
    "equal lengths": OK + LENGTH + END,
    "lengths equal as numbers": OK + b"Content-Length: 0%d\r\n" % len(HI) + END,
    "length is no number": OK + b"Content-Length: -1\r\n\r\n" + HI,
    "length too short for junk": OK + END + b"\r\njunk",
    "bare LF": b"HTTP/1.1 200\nContent-Length: %d\n\n%b" % (len(HI), HI),
    "blank lines first": b"\r\n\r\n" + OK + END,
    "BOM first": b"\xef\xbb\xbf" + OK + END,
    "lower case": b"http/1.1 200 ok\r\n" + END,
    "two spaces": b"HTTP/1.1  200  OK\r\n" + END,
    "glued reason": b"HTTP/1.1 200OK\r\n" + END,
    "no status": b"HTTP/1.0\r\n" + END,
    "odd version": b"HTTP/2 200\r\n" + END,
    "ICY": b"ICY 200 OK\r\n\r\n" + HI,
    "no head": HI,
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + END,
    "broken hints": b"HTTP/1.1 100 Continue\r\nbad\r\n\r\n" + OK + b"bad\r\n" + END,
    "huge header": OK + b"Content-Security-Policy: " + b"x" * 20_000 + b"\r\n" + END,
    "until close": OK + b"\r\n" + HI,
    "padded chunk, trailer": CHUNKED + SIZE + b"  \r\n" + HI + b"\r\n0\r\nX: y\r\n\r\n",
    "chunk extension": CHUNKED + SIZE + b";a=b\r\n" + HI + b"\r\n0\r\n\r\n",
    "bad trailer": CHUNKED + SIZE + b"\r\n" + HI + b"\r\n0\r\nno colon\r\n\r\n",
    "no last blank line": CHUNKED + SIZE + b"\r\n" + HI + b"\r\n0\r\n",
    "chunks with bare LF": CHUNKED + SIZE + b"\n" + HI + b"\n0\n\n",
    "chunked twice": OK
    + b"Transfer-Encoding: chunked\r\n"
    + CHUNKED[len(OK) :]
    + SIZE
    + b"\r\n"
    + HI
    + b"\r\n0\r\n\r\n",
    "chunked and length": OK
    + b"Content-Length: 3\r\n"
    + CHUNKED[len(OK) :]
    + SIZE
    + b"\r\n"
    + HI
    + b"\r\n0\r\n\r\n",
    "identity transfer": OK + b"Transfer-Encoding: identity\r\n" + END,
    "gzip transfer": OK + b"Transfer-Encoding: gzip\r\n\r\n" + gzip.compress(HI),
    "gzip": coded(b"gzip", gzip.compress(HI)),
    "gzip members and junk": coded(b"GZIP", gzip.compress(HI[:9]) + gzip.compress(HI[9:]) + b"<!-- 3ms -->"),
    "gzip twice": coded(b"gzip, gzip", gzip.compress(gzip.compress(HI))),
    "false gzip": coded(b"gzip", HI),
    "zlib": coded(b"deflate", zlib.compress(HI)),
    "raw deflate": coded(b"deflate", raw_deflate(HI)),
    "brotli": coded(b"br", brotli.compress(HI)),
    "zstd": coded(b"zstd", zstd.compress(HI)),
    "unknown coding": coded(b"UTF-8", HI),
}
FAILED = {
    "conflicting lengths": (OK + b"Content-Length: 3\r\n" + END, "badResponse"),
    "not HTTP": (b"SSH-2.0-OpenSSH_9.2\r\n", "badResponse"),
    "two-digit status": (b"HTTP/1.1 20 OK\r\n" + END, "badResponse"),
    "unasked upgrade": (b"HTTP/1.1 101 Switching\r\n\r\n", "badResponse"),
    "status above 599": (b"HTTP/1.1 999 x\r\n" + END, "err50X"),
    "cut in the head": (OK + b"Content-Le", "earlyStop"),
    "head past its limit": (OK + b"X: " + b"x" * 40_000 + b"\r\n" + END, "tooBig"),
    "endless hints": (b"HTTP/1.1 100 Continue\r\n\r\n" * 2000, "tooBig"),
    "short body": (OK + b"Content-Length: 99\r\n\r\n" + HI, "truncated"),
    "no last chunk": (CHUNKED + SIZE + b"\r\n" + HI + b"\r\n", "truncated"),
    "junk for a chunk": (CHUNKED + SIZE + b"\r\n" + HI + b"\r\nzz\r\n", "truncated"),
}


@pytest.mark.parametrize("piece_size", [0, 7])
def test_over_sockets(larbin, serve, piece_size):
    replies = SHOWN | {name: data for name, (data, _) in FAILED.items()}
    webs = {}
    for name, data in replies.items():
        webs[name] = web = serve({"/": [data, CLOSE], "/?next": page()})
        web.piece_size = piece_size and (1460 if len(data) > 1000 else piece_size)
    starts = [f"startUrl {web.url()}" for web in webs.values()]
    log = larbin.crawl_all(*starts, "siteConnexions 20", "maxHeaderSize 30k", "retries 0")

    expected = dict.fromkeys(SHOWN, "success") | {name: outcome for name, (_, outcome) in FAILED.items()}
    assert {name: log[web.url()]["outcome"] for name, web in webs.items()} == expected
    readable = {name for name, outcome in expected.items() if outcome in ("success", "truncated")}
    assert {name for name, web in webs.items() if "/?next" in web.paths} == readable
    assert log[webs["illegal names"].url()]["repaired"] is True
    cut = {record.url for record in larbin.records() if record.headers.get("WARC-Truncated") == "disconnect"}
    assert cut == {webs[name].url() for name in readable - SHOWN.keys()}


def read(data, rng, **limits):
    """What the reader makes of the bytes in random pieces, and then the end of the stream."""
    reader = HttpReader(**limits)
    at = 0
    try:
        while not reader.feed(piece := data[at : (at := at + rng.choice([1, 2, 5, 40, 9999]))]):
            assert piece, "the end of the stream must end the reply"
    except Failure as failure:
        return failure.outcome
    return reader.reply


@pytest.mark.parametrize("name", SHOWN)
def test_pieces_never_matter_and_stored_bytes_read_the_same(name):
    rng = random.Random(name)
    for _ in range(20):
        reply = read(SHOWN[name], rng)
        assert (reply.status, reply.truncated, b"".join(reply.decoded())) == (200, "", HI)
        stored = read_stored(reply.head + (reply.chunks.kept if reply.chunks else reply.body).whole())
        assert (stored.truncated, b"".join(stored.decoded())) == ("", HI)


@pytest.mark.parametrize(
    ("end", "truncated"), [(b"\r\n", ""), (b"bad trailer\r\n\r\n", ""), (b"", "disconnect")]
)
def test_a_large_chunked_body_is_spooled_once(tmp_path, end, truncated):
    reader, chunk = HttpReader(spool=tmp_path), b"x" * 0x8000
    reader.feed(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    for _ in range(20):
        reader.feed(b"8000\r\n" + chunk + b"\r\n")
    assert reader.feed(b"0\r\n" + end if end else b"")
    assert (reader.reply.truncated, reader.reply.body.whole()) == (truncated, chunk * 20)
    assert len(list(tmp_path.iterdir())) == 1


def mutated(rng):
    data = bytearray(rng.choice([data for data in SHOWN.values() if len(data) < 500]))
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 5])] = rng.choice(
            [
                rng.randbytes(1),
                b"",
                b"\r",
                b"\n",
                b"\r\n",
                b" ",
                b":",
                b",",
                b"0",
                b"9" * 30,
                rng.choice(list(SHOWN.values()))[:60],
            ]
        )
    return bytes(data)


def test_damaged_replies_end_in_a_reply_or_a_named_failure(rounds):
    rng, kinds = random.Random(1), set()
    for _ in range(rounds(3000)):
        reply = read(mutated(rng), rng, max_head=2000, max_body=500)
        kinds.add(reply if isinstance(reply, str) else "reply")
        if not isinstance(reply, str):
            assert len(b"".join(reply.decoded())) < 100_000
    assert {"reply", "badResponse", "earlyStop"} <= kinds <= {"reply", "badResponse", "earlyStop", "tooBig"}


@pytest.mark.parametrize(
    ("name", "reusable"),
    [
        ("illegal names", True),
        ("space before colon", False),
        ("length too short for junk", False),
        ("gzip", True),
    ],
)
def test_a_connection_is_kept_only_if_its_framing_is_beyond_doubt(name, reusable):
    reader = HttpReader()
    assert reader.feed(SHOWN[name])
    assert reader.reusable == reusable


@pytest.mark.parametrize(
    ("name", "pack"),
    [(b"gzip", gzip.compress), (b"deflate", raw_deflate), (b"br", brotli.compress), (b"zstd", zstd.compress)],
)
def test_codings_unpack_in_bounded_pieces_up_to_a_limit(name, pack):
    rng = random.Random(name)
    plain = rng.randbytes(3000) + bytes(3_000_000) + b"end"
    packed = pack(plain)
    for size in (1, 100, len(packed)):
        pieces = list(decode((packed[at : at + size] for at in range(0, len(packed), size)), name))
        assert b"".join(pieces) == plain
        assert max(map(len, pieces)) < 1_000_000
    got = []
    with pytest.raises(DecodedTooBig):
        got.extend(decode([packed], name, 500_000))
    assert b"".join(got) == plain[:500_000]


@pytest.mark.parametrize(
    ("ending", "truncated"),
    [
        (b"2\r\nhi\r\n0\r\n", ""),
        (b"2\r\nhi\r\n0\r\nno trailer\r\n\r\n", ""),
        (b"2\r\nhi\r\nzz\r\nlost\r\n0\r\n\r\n", "disconnect"),
        (b"99\r\nrows\r\n0\r\n", "disconnect"),
    ],
)
def test_a_long_chunked_body_is_whole_only_if_the_last_chunk_follows_it(tmp_path, ending, truncated):
    reader = HttpReader(spool=tmp_path)
    assert not reader.feed(CHUNKED + b"50000\r\n" + bytes(0x50000) + b"\r\n")
    assert reader.feed(ending) or reader.feed(b"")
    assert reader.reply.truncated == truncated


def test_a_body_unpacked_at_once_is_what_the_stream_gives():
    rng, taken = random.Random(1), 0
    for _ in range(2000):
        body = bytearray(gzip.compress(bytes(rng.choices(b"abc", k=rng.randrange(1, 300)))))
        body += rng.choice([b"", b"", bytes(body), body[-4:], b"\0"])
        if rng.random() < 0.3:
            body[rng.randrange(len(body))] ^= 1 << rng.randrange(8)
        data = bytes(body[: rng.choice([None, None, rng.randrange(len(body))])])
        if (plain := decode_at_once(data, b"gzip", 200)) is not None:
            assert plain == b"".join(decode([data], b"gzip", 200))
            taken += 1
    assert taken > 200
