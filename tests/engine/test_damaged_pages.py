"""A challenge or a damaged body is never a success, and never takes a good page's place."""

import gzip
import json
import random
import zlib
from compression import zstd

import brotli
import pytest

from larbin_py.net.codings import DamagedCoding, decode
from tests.support.web import CLOSE, in_turn, page, reply

PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}
TEXT = " ".join(map(str, range(3000))).encode()
QUICK = ("-s", "retryWait 0.01", "--retries", "1")
CHALLENGES = {
    "/aws": reply("<a href=/puzzle>", 202, x_amzn_waf_action="challenge"),
    "/captcha": reply("<a href=/puzzle>", 405, x_amzn_waf_action="captcha"),
    "/cloudflare": reply("<a href=/puzzle>", 403, cf_mitigated="challenge"),
    "/moved": reply("", 302, cf_mitigated="challenge", Location="/puzzle"),
}
CUT_GZIP = reply(gzip.compress(TEXT)[:-500], Content_Encoding="gzip")


def test_a_challenge_has_its_own_outcome_and_is_not_stored(larbin, web):
    web.routes = {"/": page(*CHALLENGES), **CHALLENGES}
    assert "4 challenge" in larbin("crawl", web.url(), *QUICK, expect=None).stderr
    assert larbin.outcomes("crawl") == {web.url(): "success"} | dict.fromkeys(
        map(web.url, CHALLENGES), "challenge"
    )
    assert [record.url for record in larbin.records(within="crawl")] == [web.url()]
    assert "/puzzle" not in web.paths


def test_a_challenge_slows_the_host_and_may_pass(larbin, web):
    web.default = in_turn(CHALLENGES["/aws"], page())
    larbin.crawl_all(f"startUrl {web.url('/1')} startUrl {web.url('/2')}", "retryWait 0.8")
    first, second, _ = web.page_requests
    assert (second.target, second.time - first.time >= 0.4) == ("/2", True)
    assert list(larbin.outcomes().values()) == ["success", "success"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (CHALLENGES["/aws"], "challenge"),
        (CHALLENGES["/cloudflare"], "challenge"),
        (CUT_GZIP, "robotsUnreachable"),
    ],
    ids=["aws", "cloudflare", "cut"],
)
def test_what_comes_in_place_of_robots_txt_allows_nothing(larbin, web, answer, outcome):
    web.routes = {"/robots.txt": answer, "/": page()}
    assert larbin.crawl_all(f"startUrl {web.url()}")[web.url()]["outcome"] == outcome
    assert not web.paths


@pytest.mark.parametrize(
    ("answer", "outcome"), [(CHALLENGES["/aws"], "challenge"), (CUT_GZIP, "truncated")], ids=["aws", "cut"]
)
def test_a_mirror_keeps_its_good_file(larbin, web, answer, outcome):
    web.routes = {
        "/": page("a.zip"),
        "/a.zip": in_turn(reply(b"good", content_type="application/zip"), answer),
    }
    larbin("mirror", web.url(), "copy")
    assert f"1 {outcome}" in larbin("mirror", web.url(), "copy", *QUICK, expect=1).stderr
    assert [file.read_bytes() for file in (larbin.folder / "copy").glob("a.zip*")] == [b"good"]


@pytest.mark.parametrize("output", ["warc", "jsonl"])
def test_damaged_codings_are_retried_though_no_links_are_read(larbin, web, output):
    expected = {}
    for name, pack in PACKERS.items():
        cut, whole = (reply(body, Content_Encoding=name) for body in (pack(TEXT)[:-20], pack(TEXT)))
        web.routes |= {f"/{name}/cut": cut, f"/{name}/once": in_turn(cut, whole)}
        web.routes[f"/{name}/nothing"] = [reply(Content_Encoding=name, Content_Length=None), CLOSE]
        web.routes[f"/{name}/empty"] = reply(Content_Encoding=name)
        ends = {"cut": "truncated", "nothing": "truncated", "once": "success", "empty": "success"}
        expected |= {web.url(f"/{name}/{path}"): outcome for path, outcome in ends.items()}
    large = gzip.compress(random.Random(0).randbytes(3_000_000))
    web.routes["/large"] = reply(large[:-5000] + b"oops" + large[-4996:], Content_Encoding="gzip")
    expected[web.url("/large")] = "truncated"
    larbin("fetch", *expected, "-o", output, *QUICK, expect=1)
    assert larbin.outcomes("crawl") == expected
    assert web.paths.count("/br/cut") == web.paths.count("/large") == 2


@pytest.mark.parametrize("trailer", [b"", bytes(8)])
def test_a_page_with_a_bad_trailer_is_truncated_but_its_links_are_followed(larbin, web, trailer):
    body = gzip.compress(b"<a href=/next>the next page</a>")[:-8] + trailer
    web.routes = {"/": reply(body, Content_Encoding="gzip"), "/next": page()}
    larbin.crawl_all(f"startUrl {web.url()}")
    assert larbin.outcomes() == {web.url(): "truncated", web.url("/next"): "success"}


def test_a_length_that_is_the_unpacked_size_is_forgiven(larbin, web):
    text = b"<a href=/next>" + TEXT
    web.routes = {
        "/": [reply(gzip.compress(text), Content_Encoding="gzip", Content_Length=len(text)), CLOSE],
        "/next": [reply(gzip.compress(text), Content_Encoding="gzip", Content_Length=len(text) + 1), CLOSE],
    }
    larbin.crawl_all(f"startUrl {web.url()}")
    assert larbin.outcomes() == {web.url(): "success", web.url("/next"): "truncated"}
    assert web.paths.count("/") == 1
    assert json.loads(larbin("export", "-d", ".").stdout.splitlines()[0])["text"].endswith("2999")


def unpacked(packed, name, size):
    return b"".join(decode((packed[at : at + size] for at in range(0, len(packed), size)), name.encode()))


@pytest.mark.parametrize("name", PACKERS)
def test_a_stream_cut_anywhere_is_damaged(name):
    rng, packed = random.Random(name), PACKERS[name](TEXT[:600])
    for end in range(1, len(packed)):
        with pytest.raises(DamagedCoding):
            unpacked(packed[:end], name, rng.randint(1, 400))
    for size in range(1, 30):
        assert unpacked(packed, name, size) == TEXT[:600]
        assert unpacked(PACKERS[name](b""), name, size) == b""


@pytest.mark.parametrize("name", ["gzip", "deflate"])
def test_a_wrong_checksum_is_damage(name):
    packed = PACKERS[name](TEXT)
    for at in range(1, 9):
        with pytest.raises(DamagedCoding):
            unpacked(packed[:-at] + bytes([packed[-at] ^ 0xFF]) + packed[len(packed) - at + 1 :], name, 1000)


@pytest.mark.parametrize("size", [1, 7, 11, 10_000])
def test_every_member_and_frame_is_read(size):
    skippable = b"\x5e\x2a\x4d\x18\x05\0\0\0hello"
    frames = skippable + zstd.compress(b"one ") + skippable + zstd.compress(b"two") + skippable
    assert unpacked(frames, "zstd", size) == b"one two"
    assert unpacked(gzip.compress(b"one ") + gzip.compress(b"two") + b"\r\n", "gzip", size) == b"one two"
