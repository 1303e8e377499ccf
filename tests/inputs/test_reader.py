import gzip
import random
import tracemalloc
from urllib.parse import quote

import pytest

from larbin_py.inputs.reader import UrlReader
from larbin_py.inputs.seed import Rejected, Seed

A, B, C = "https://a.test/", "https://b.test/", "https://c.test/"


def batches(data, size=None):
    reader = UrlReader()
    size = size or len(data) or 1
    for start in range(0, len(data), size):
        yield from reader.feed(data[start : start + size])
    yield from reader.close()


def read(data, size=None):
    found = list(batches(data.encode() if isinstance(data, str) else data, size))
    return [s for batch in found for s in batch.seeds], [r for batch in found for r in batch.rejected]


def outline(data, size=None):
    seeds, rejected = read(data, size)
    return [seed.url for seed in seeds], [bad.line for bad in rejected]


SAME_TWO_URLS = {
    "list": f"# sites\n\n  {A}  # the first\nb.test",
    "list with header": f"My sites\nURL\n{A}\n{B}\n",
    "quoted list": f'"{A}"\n"https:\\/\\/b.test\\/"\n',
    "tranco": "1,a.test\n2,b.test\n",
    "headerless, URL first": f"https://a.test;7\n{B};8\n",
    "spreadsheet errors": "#DIV/0!,a.test\n# 1,c.test\n#N/A,b.test\n",
    "headerless tabs": f"{A}\tThe first\n{B}\tThe second\n",
    "headerless quoted": f'"{A}","one, two"\n"{B}",x\n',
    "csv": f'name,URL\n"Smith, ""J""",{A}\n,,\n\n"two\nlines",{B}\n',
    "pipes": f"Name | Page URL\nx | {A}\ny | {B}\n",
    "url beats domain": f"domain;url\nc.test;{A}\nc.test;{B}\n",
    "sep line": f"sep=;\n{A};x\n{B};y\n",
    "titles": "URL list,,\nExported 2024-01-01,,\n,,\nrank,domain,note\n1,a.test,\n2,b.test,\n",
    "row numbers": f"#,url\n#1,{A}\n# a comment, too\n#2,{B}\n",
    "joined files": f"id,url\n1,{A}\n\ufeffid,url\n2,{B}\n",
    "json": f'{{"url": "{A}"}}\n{{"other": [1], "URL": "b.test"}}\n',
    "sitemap": f"\n<?xml version='1.0'?><urlset><url><loc>{A}</loc></url><url><loc>{B}</loc></url></urlset>",
}


@pytest.mark.parametrize("name", SAME_TWO_URLS)
def test_every_format_however_it_was_saved(name):
    for encoding, newline in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")]:
        data = SAME_TWO_URLS[name].replace("\n", newline).encode(encoding)
        for saved in (data, gzip.compress(data), gzip.compress(data[:9]) + gzip.compress(data[9:])):
            assert outline(saved) == outline(saved, 1) == ([A, B], [])


def test_a_url_with_separators_stays_whole():
    urls = [A + "a,b,c.html", A + "x;jsessionid=1", A + "?u=a.test,https://b.test/", A + "?a|b"]
    for start in ("", "url\n", "c.test\n1,c.test\n"):
        assert outline(start + "\n".join(urls))[0][-4:] == urls


def test_options():
    expected = [Seed(A, A, -5, 0, "né"), Seed(B, "b.test", login="bob:pw"), Seed(C, C, 2, None, "7")]
    assert read(f"Tag,Depth,url,PRIORITY\nné,0,{A},-5E+00\n,,bob:pw@b.test\n7,,{C},2.0") == (expected, [])
    assert read(
        f'{{"url": "{A}", "priority": -5, "depth": 0, "tag": "né"}}\n'
        f'{{"url": "bob:pw@b.test", "depth": null}}\n{{"url": "{C}", "priority": "2", "tag": 7}}'
    ) == (expected, [])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("not a url", "not a URL"),
        ("<b>", "not a URL"),
        ("ftp://c.test/a,b.txt", "only http"),
        ("https://c.test/a,b\x01", "control character"),
        ("report.pdf,http://", "not a URL"),
        ("a.test,7,b.test", "several cells"),
        ('{"url": "a.test"', "not a JSON object"),
        ('{"name": "a.test"}', 'no "url"'),
        ('{"url": 1}', "not a string"),
        pytest.param('{"a":' + "[" * 50_000, "JSON", id="deep"),
        pytest.param(A + "x" * 300_000, "longer", id="long line"),
    ],
)
def test_a_bad_line_loses_no_other(line, reason):
    seeds, [bad] = read(f"{A}\n{line}\n{B}\n")
    assert [seed.url for seed in seeds] == [A, B]
    assert bad.line == 2
    assert reason in bad.reason
    assert len(bad.text) <= 200


@pytest.mark.parametrize("shape", ["{0}\n{0}\n", "[{0}, {0}]"], ids=["lines", "array"])
@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ('"priority": 99999999999', "priority must be"),
        ('"priority": Infinity', "priority must be"),
        ('"priority": "about 5"', "not about 5"),
        ('"priority": 0.5', "priority must be"),
        ('"priority": true', "priority must be"),
        ('"depth": -1', "depth must be"),
        ('"tag": "\\u0000"', "NUL"),
        ('"tag": "\\ud800"', "UTF-8"),
        pytest.param(f'"tag": "{"x" * 2000}"', "longer", id="long tag"),
    ],
)
def test_a_bad_option_costs_no_url_and_is_named_once(shape, option, reason):
    data = shape.format(f'{{"url": "{A}", {option}}}').encode()
    assert read(data) == ([Seed(A, A)] * 2, [])
    [note] = [note for batch in batches(data) for note in batch.notes]
    assert " 1: " in note
    assert reason in note


def test_a_comma_within_a_json_string_stays():
    assert read(f'{{"url": "{A}", "tag": "\\",]",}}') == ([Seed(A, A, tag='",]')], [])


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (
            '{"url": "ftp://a.test/", "n": 1, "tag": "@bob"}',
            '{"url": "ftp://a.test/", "n": 1, "tag": "@bob"}',
        ),
        ('{"url": "ftp://bob:p\\",w@a.test/", "tag": "@x"}', '{"url": "ftp://a.test/", "tag": "@x"}'),
        ('{"url": "bob:pw@a..test"}', '{"url": "a..test"}'),
    ],
)
def test_rejected_json_is_shown_less_only_its_login(line, text):
    assert [bad.text for bad in read(f"{A}\n{line}\n")[1]] == [text]


@pytest.mark.parametrize("first", ["htp://c.test/", "https://c..test/", "c.test:99999"])
def test_a_bad_first_line_is_reported_when_no_header_follows(first):
    assert outline(f"\n{first}\n{A}\n") == ([A], [2])


def test_numbers_as_spreadsheets_show_them():
    cells = {
        "1,200": 1200,
        "1.200": 1200,
        "1\xa0000": 1000,
        "５": 5,
        "−3": -3,
        "(3)": -3,
        "3-": -3,
        "NaN": 0,
        "#N/A": 0,
        "1.000": 0,
    }
    seeds, _ = read("url;priority\n" + "".join(f"{A};{cell}\n" for cell in cells))
    assert [seed.priority for seed in seeds] == list(cells.values())


def test_bad_rows_in_a_table():
    text = f'url,tag\n{A},"open\n{B},fine\n{A}a,b,c\n,empty\nwebsite,\n{C},"closed"\n{A},"open again\n{B}\n'
    assert outline(text) == ([B, C, B], [2, 4, 5, 6, 8])


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1252", "café"),
        ("cp1252", "perché"),
        ("cp1251", "страница"),
        ("gbk", "这是我们的新闻中心和联系方式"),
        ("utf-16-le", "é"),
        ("utf-32", "é"),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 3000])
def test_other_encodings_read_right(encoding, word, rows_before):
    text = "url,tag\n" + f"{B},x\n" * rows_before + f"{A}{word},{word}\n"
    seeds, rejected = read(text.encode(encoding), 4096)
    assert (seeds[-1], rejected) == (Seed(A + quote(word), A + word, tag=word), [])


@pytest.mark.parametrize("lines", [1, 1000])
def test_a_stray_byte_spoils_only_its_line(lines):
    seeds, rejected = read(f"{A}é\n".encode() * lines + b"https://a.test/\xe9\n")
    assert {seed.url for seed in seeds} == {A + "%C3%A9"}
    assert [bad.reason for bad in rejected] == ["the URL is not valid UTF-8"]


def test_an_index_gives_sitemaps_to_fetch():
    assert read(
        f"<sitemapindex><sitemap><loc>{A}</loc></sitemap>\n<sitemap><loc>/x</loc></sitemap>\n</oops>"
    ) == (
        [Seed(A, A, sitemap=True)],
        [Rejected(2, "/x", "not a URL or host name"), Rejected(3, "", "bad XML: mismatched tag")],
    )


@pytest.mark.parametrize(
    "data",
    [random.Random(1).randbytes(500_000), bytes(500_000)],
    ids=["random", "zeros"],
)
def test_a_binary_file_is_rejected_once(data):
    seeds, [bad] = read(data)
    assert (seeds, bad.line) == ([], 1)
    assert "not a text file" in bad.reason


def test_a_cut_gzip_gives_its_whole_lines_and_one_rejection():
    urls = [f"{A}{n}/end" for n in range(5000)]
    seeds, [bad] = read(gzip.compress("\n".join(urls).encode())[:5000])
    assert [seed.url for seed in seeds] == urls[: bad.line - 1] != []
    assert "cut short" in bad.reason


def test_a_corrupt_gzip_is_rejected_once():
    _, [bad] = read(b"\x1f\x8b" + b"junk\n" * 100_000)
    assert "corrupt" in bad.reason


def test_a_url_comes_out_at_the_first_pause_and_then_as_soon_as_its_line_ends():
    reader = UrlReader()
    found = [*reader.feed(b"a.test\nb.te"), *reader.flush()]
    assert [seed.url for batch in found for seed in batch.seeds] == [A]
    assert [seed.url for batch in reader.feed(b"st\nc.te") for seed in batch.seeds] == [B]


@pytest.mark.parametrize("line", ["a.test\n", "x\n", "1,a.test\n"])
def test_batches_are_bounded(line):
    sizes = [len(batch.seeds) + len(batch.rejected) for batch in batches(line.encode() * 10_000)]
    assert sum(sizes) == 10_000
    assert max(sizes) <= 2000


def test_an_endless_line_is_not_buffered():
    data = gzip.compress(b"x" * 20_000_000 + b"\na.test\n")
    tracemalloc.start()
    try:
        assert outline(data) == ([A], [1])
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_any_text_reads_the_same_whole_or_in_pieces():
    rng = random.Random(1)
    words = [A, "b.test", "url", "tag", "depth", "1", "é", "sep=", '{"url": "c.test"}', "\ufeff", "\r\n"]
    words += [*'\n\n\n\n\r,,,;\t"" #<\0']
    for _ in range(1500):
        start = rng.choice(["", "", "url,tag\n", "1,a.test\n"])
        data = (start + "".join(rng.choices(words, k=rng.randrange(40)))).encode()
        data = gzip.compress(data) if rng.random() < 0.2 else data
        assert read(data) == read(data, rng.randint(1, 9)), data
