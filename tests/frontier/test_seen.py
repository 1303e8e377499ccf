"""The C extension against plain Python. CI runs this file under ASan and UBSan too."""

import os
import random
import subprocess
import sys
from array import array

import pytest

from larbin_py.frontier.seen import HrefCache, SeenSet, fingerprints, pack, unpack
from larbin_py.web.href_list import HrefList
from larbin_py.web.urls import resolve

KEY = bytes(range(16))


def fresh_in(cache, context, base, hrefs):
    return list(cache.fresh(context, base, HrefList.of(hrefs)))


def test_the_hash_is_siphash_1_3():
    """CPython hashes bytes with the same function, and with a zero key when told to."""
    texts = ["x" * size + "é" for size in range(40)]
    script = f"print(*(hash(text.encode()) for text in {texts!r}))"
    theirs = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "0"}, capture_output=True
    )
    assert sys.hash_info.algorithm == "siphash13"
    assert list(fingerprints(bytes(16), texts)) == list(map(int, theirs.stdout.split()))


def test_fingerprints_depend_on_the_key_and_not_on_the_batch():
    texts = ["", "http://a/Aa", "http://a/BB", ""]
    together = fingerprints(KEY, texts)
    assert list(together) == [fingerprints(KEY, [text])[0] for text in texts]
    assert len(set(together)) == 3
    assert not set(together) & set(fingerprints(bytes(16), texts))
    assert unpack(pack(together)) == together
    assert not fingerprints(KEY, [])
    with pytest.raises(ValueError, match="NUL"):
        fingerprints(KEY, ["a\0b"])


def test_the_seen_set_is_a_set(rounds):
    rng = random.Random(1)
    makers = [
        lambda: rng.getrandbits(64),
        lambda: rng.getrandbits(12) + 1,  # one shard and one corner of it
        lambda: 2**64 - 1 - rng.getrandbits(10),  # probes that wrap around
        lambda: rng.getrandbits(14) << 50 | 7,
    ]
    for _ in range(rounds(3)):
        seen, model = SeenSet(), set()
        for _ in range(40):
            make = rng.choice(makers)
            batch = array(
                "q", array("Q", [make() for _ in range(rng.choice([0, 1, 13, 500, 6000]))]).tobytes()
            )
            assert seen.missing(batch) == [index for index, value in enumerate(batch) if value not in model]
            assert seen.add(batch) == [
                index for index, value in enumerate(batch) if value not in model and not model.add(value)
            ]
            assert len(seen) == len(model)
        assert seen.missing(array("q", model)) == []


def test_the_seen_set_stays_compact():
    seen = SeenSet()
    for step in range(1, 11):
        seen.load(array("q", random.Random(step).randbytes(800_000)))
        assert seen.memory < 16 * len(seen)


@pytest.mark.parametrize("bits", [1, 12])
def test_the_href_cache_never_changes_which_urls_are_found(rounds, bits):
    rng = random.Random(bits)
    pieces = [
        "",
        "a",
        "b",
        "/",
        "//",
        "..",
        "../",
        "../",
        ".",
        "?",
        "#",
        " ",
        "\t",
        "\\",
        ":",
        "http:",
        "https:",
        "http://",
        "https://",
        "%2e",
        "é",
        "\x01",
    ]
    origins = ["http://a", "https://a", "http://a:81", "http://b"]
    paths = ["/", "/a", "/b", "/a/", "/a/b", "/a/b/", "//", "/a//b", "/a/b?a/b", "/a/b?b", "/a?/", "/?"]
    for _ in range(rounds(8)):
        cache, found, dropped = HrefCache(KEY, bits), {"x": set(), "y": set()}, 0
        for _ in range(150):
            context, base = rng.choice("xy"), rng.choice(origins) + rng.choice(paths)
            hrefs = [
                "".join(rng.choices(pieces, k=rng.randint(0, 4))) for _ in range(rng.choice([0, 3, 200]))
            ]
            fresh = fresh_in(cache, context, base, hrefs)
            found[context].update(resolve(base, fresh))
            assert set(resolve(base, hrefs)) <= found[context]
            dropped += len(hrefs) - len(fresh)
        assert dropped


def test_the_href_cache_shares_what_it_can_and_survives_any_text():
    cache = HrefCache(KEY, 12)
    hrefs = ["https://x/#1", "/root", "near", "?query"]
    assert fresh_in(cache, "", "http://a/d/1", hrefs) == hrefs
    assert fresh_in(cache, "", "http://a/d/2", hrefs) == ["?query"]
    assert fresh_in(cache, "", "http://a/e/1", hrefs) == ["near", "?query"]
    assert fresh_in(cache, "", "http://b/d/1", ["https://x/#2", "/root"]) == ["/root"]
    assert fresh_in(cache, "", "", ["a\0b", "#"]) == ["a%00b", "#"]
    assert cache.fresh("", "http://a/", HrefList(b"/root\0/unended")).packed == b"/root\0/unended"
    assert fresh_in(cache, "\0", "http://a/", ["/root"]) == ["/root"]
    assert fresh_in(cache, "", "http://a/e/f/", ["../../root", "../../../d/near", "http://a/e/near"]) == []
    assert fresh_in(cache, "", "http://a/", ["z" * 2000] * 5000) == ["z" * 2000]
    assert fresh_in(cache, "", "http://a/x&amp;y/", ["z", "/x&y/z", "/x&amp;y/z"]) == ["z", "/x&y/z"]


@pytest.mark.parametrize("count", [0, 1, 9, 10, 11, 30])
def test_a_list_of_hrefs_is_cut_between_them(count):
    hrefs = ["é" * (number % 3) for number in range(count)]
    parts = list(HrefList.of(hrefs).in_parts(10))
    assert [href for part in parts for href in part] == hrefs
    assert max(map(len, parts)) == min(count, 10)
