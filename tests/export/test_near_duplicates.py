import random

from larbin_py.export.near_duplicates import SCHEMA, NearDuplicates
from larbin_py.export.selection import scratch_database
from tests.support.web import reply


def words(chance, count):
    return [f"w{chance.randrange(5000)}" for _ in range(count)]


def test_export_leaves_out_pages_that_nearly_repeat_an_earlier_one(store, larbin, exported, web):
    chance = random.Random(1)
    story, other = " ".join(words(chance, 500)), " ".join(words(chance, 500))
    chinese = "".join(chr(0x4E00 + chance.randrange(3000)) for _ in range(500))
    store(
        {
            "/story": reply(f"<p>{story}<p>Seen 1 time"),
            "/story-again": reply(f"<div>{story}</div><p>Seen 2 times"),
            "/other": reply(f"<p>{other}<p>Seen 1 time"),
            "/zh": reply(f"一{chinese}"),
            "/zh-again": reply(f"二{chinese}"),
            "/short": reply("yes"),
            "/shorter": reply("no"),
            "/blank": reply("<script>a</script>"),
            "/blank-too": reply("<script>b</script>"),
            "/image": reply(b"\0", content_type="image/png"),
            "/image-again": reply(b"\0", content_type="image/png"),
        }
    )
    assert list(exported("--distinct")) == [web.url(path) for path in web.routes if "again" not in path]
    assert "3 pages left out as near-duplicates" in larbin("export", "--distinct", "-f", "csv").stderr


def test_on_a_site_with_a_heavy_template_it_finds_the_copies_and_keeps_the_rest():
    chance = random.Random(2)
    template = words(chance, 700)
    texts = [template + words(chance, 300) for _ in range(500)]
    with scratch_database(SCHEMA) as db:
        seen = NearDuplicates(db).seen
        assert not any(seen(" ".join(text), f"a{n}") for n, text in enumerate(texts))
        for text in texts:
            for _ in range(5):
                text[chance.randrange(len(text))] = "edited"
        assert sum(seen(" ".join(text), f"b{n}") for n, text in enumerate(texts)) >= 495
