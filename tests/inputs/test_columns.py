"""Lists as people have them are read by what their cells hold."""

import random

import pytest

from larbin_py.inputs.reader import UrlReader

P, Q, R = "http://a.test/p", "http://a.test/q", "http://a.test/r"


def read(text):
    batches = list(UrlReader().read_all([text.encode()]))
    return (
        [seed.url for batch in batches for seed in batch.seeds],
        [f"{bad.line}: {bad.reason}" for batch in batches for bad in batch.rejected],
        [note for batch in batches for note in batch.notes],
    )


@pytest.mark.parametrize(
    "text",
    [
        f"Top pages,Clicks,CTR\n{P},10,3.5%\n{Q},7,1%\n",
        f"Seite,Klicks\n{P},10\n{Q},7\n",
        f"Page;Titel\n{P};Hallo, Welt\n{Q};Start\n",
        f"{P},10,3.5%\n{Q},7,1%\n",
        f"{P} # one, two\n{Q} # three, four\n",
        f"{P}\nid,url\n1,{Q}\n",
        f"Sitemap: {P}\nSitemap: {Q}\n",
        f'{{"url": "{P}",}}\n{{"url": "{Q}", "see": [1, ] }}\n',
        f'[\n"{P}",\n"{Q}",\n]\n',
        f"{P},{Q}",
        f"{P}, {Q}",
        f"{P} {Q}",
        f"  12 {P}\n   3 {Q}\n",
        f"Link,Ziel\nread more,{P}\nhere,{Q}\n",
        f"Site,Seite\nNews,{P}\nBlog,{Q}\n",
        f"file,source\ncat.jpg,{P}\ndog.jpg,{Q}\n",
        f"id,page.url\n1,{P}\n2,{Q}\n",
        f'"the" first\t{P}\n"open\t{Q}\n',
        f"- {P}\n2. <{Q}>\n",
        f"[one]({P})\n* [two, three]({Q})\n",
        f"# see, {R}\n#{R}\n#\t{R}\n{P}\n{Q}\n",
        f"# rank,url\n1,{P}\n# 2,{R}\n3,{Q}\n",
        f'{{"name": "x", "seite": "{P}"}}\n{{"name": "y", "seite": "{Q}"}}\n',
        f'{{"link": "more", "to": "{P}"}}\n{{"link": "here", "to": "{Q}"}}\n',
        f"```\n| n | Seite |\n|---|:--|\n| 1 | {P} |\n| 2 | {Q} |\n```\n",
        f'```json\n// saved today\n["{P}",\n"{Q}"]\n```\n',
        f"{P}\nurl,tag\n{Q},x\n",
    ],
)
def test_plain_cases_are_read_without_a_word(text):
    assert read(text) == ([P, Q], [], [])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"My favourite pages\n{P}\n{Q}\n", "skipped as a title: line 1 (My favourite pages)"),
        (f"Saved from {R} today\n\n{P}\n{Q}\n", "skipped as a title: line 1"),
        (f"Property,{R}\n\nPage,Clicks,CTR\n{P},1,2\n{Q},3,4\n", "skipped as a title: line 1"),
        (f"Seite,n\n,-\n{P},1\n{Q},2\nTotal,3\n", "skipped line 5 as a row of totals"),
        (f"{P},The first\n{Q},The second, at last\n", "read what follows ',' as other cells"),
        (f"{P};;\n{Q};;\n", "read what follows ';' as other cells"),
        (f"# url,clicks\n{P},10\n{Q},7\n", "read line 1 as the header"),
        (f"a dog\t{P}\n# of the players rest\t{Q}\n", "read line 2 as a row"),
        (f"# of the players rest\t{P}\na dog\t{Q}\n", "read line 1 as a row"),
        (f"Image,Page\n{R},{P}\n{R},{Q}\n", "read column 2 (Page), though column 1 (Image) holds URLs too"),
    ],
)
def test_a_reading_that_could_be_another_is_named(text, note):
    urls, rejected, [said] = read(text)
    assert (urls, rejected) == ([P, Q], [])
    assert note in said


@pytest.mark.parametrize("text", [f"from,to\n{P},{Q}\n{Q},{R}\n", f"1,{P},{Q}\n2,{Q},{R}\n"])
def test_two_columns_that_nothing_tells_apart_are_refused(text):
    urls, [reason], _ = read(text)
    assert urls == []
    assert 'could each be the URL: name the right one "url"' in reason


@pytest.mark.parametrize(
    "ending",
    [
        "/7,114883,{},title.html",
        "/maps/@48.8,2.{},15z",
        "/wms?bbox=1,2,3,{}",
        "/x;jsessionid={}",
        "/w_100,h_100/{}.jpg",
        "/wiki/Paris,_Texas{}",
        "/item,{}",
        "/maps/@52.1,13.{}",
        "/x;v{}",
        "/a|{}",
        "?sites=a.test,https://b.test/{}",
    ],
)
@pytest.mark.parametrize("title", ["", "url\n", "Saved, March\n"])
def test_a_list_whose_urls_all_hold_a_delimiter_stays_whole(ending, title):
    urls = [P + ending.format(number) for number in range(3)]
    assert read(title + "\n".join(urls))[:2] == (urls, [])


def test_lines_that_may_be_cells_or_urls_stay_whole_with_a_note():
    urls, _, [note] = read(f"{P},10\n{Q},7\n")
    assert urls == [f"{P},10", f"{Q},7"]
    assert "if those are cells, add a header" in note


ENDINGS = [
    "",
    ",5",
    "/@52.1,13.4",
    ",b,c",
    ",b.html",
    ";id=1",
    ";v2",
    "|b",
    "?a=1,2",
    " x.pdf",
    "?q=a b",
    ",url",
]
# Each kind of line, and the URL that it holds.
LINES = [
    *((f"http://hN.test/p{end}", f"http://hN.test/p{end}".replace(" ", "%20")) for end in ENDINGS),
    *((line, "https://hN.test/") for line in ["hN.test", '"hN.test"', "N,hN.test", "x\thttps://hN.test/"]),
    *((line, "https://hN.test/") for line in ['{"url": "hN.test", "tag": "a,b c"}', "hN.test # a, b"]),
    *((line, "") for line in ["", "# a, b; c", "#http://o.test/", "Sitemap: http://o.test/s.xml"]),
]


def test_no_mixture_of_lines_loses_or_cuts_a_url():
    rng = random.Random(1)
    for _ in range(1000):
        kinds = rng.sample(LINES, rng.randint(1, 4))
        rows = [[part.replace("N", str(n)) for part in rng.choice(kinds)] for n in range(rng.randint(1, 8))]
        text = "".join(f"{line}\n" for line, _ in rows)
        reader, piped = UrlReader(), []
        for line in text.splitlines(keepends=True):
            piped += [*reader.feed(line.encode()), *reader.flush()]
        for urls in (
            read(text)[0],
            [seed.url for batch in [*piped, *reader.close()] for seed in batch.seeds],
        ):
            assert [url for url in urls if "o.test" not in url] == [url for _, url in rows if url], text


def test_a_table_may_begin_after_a_pause():
    reader = UrlReader()
    found = [*reader.feed(f"{P}\n".encode()), *reader.flush(), *reader.feed(f"url,tag\n{Q},x\n".encode())]
    assert [(seed.url, seed.tag) for batch in found for seed in batch.seeds] == [(P, None), (Q, "x")]


def test_a_column_of_hosts_goes_before_one_named_page():
    assert read(f"page,host\n{P},b.test\n")[0] == ["https://b.test/"]


def test_a_heading_of_one_word_keeps_whole_lines():
    assert read(f"url\n{P},10\n{Q},7\n") == ([f"{P},10", f"{Q},7"], [], [])


@pytest.mark.parametrize("heading", ["url", "website"])
def test_an_empty_url_column_does_not_give_way(heading):
    assert read(f"{heading},image\n,{P}\n")[:2] == ([], ["2: no URL in column 1"])


def test_names_between_spaces_are_taken_but_not_from_sentences():
    assert read("a.test b.test")[0] == ["https://a.test/", "https://b.test/"]
    assert read("Report for a.test\nFigures of a.test\n")[0] == []


def test_a_title_with_a_comma_does_not_make_a_table():
    assert read("Links, March\n" + f"{P}\n" * 300 + f"{Q},1\n")[0][-1] == f"{Q},1"


def test_a_row_whose_url_may_be_cut_is_rejected():
    urls, [reason], _ = read(f"1,{P}\n2,{Q}\n3,{R},x.html\n")
    assert (urls, reason[:13]) == ([P, Q], "3: more cells")


def test_a_title_and_a_last_line_without_an_end_are_counted_right(larbin, web):
    web.default = lambda request: b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
    (larbin.folder / "urls.txt").write_text(f"My pages\n{web.url('/a')}")
    done = larbin("fetch", "urls.txt", "-s", "allowAddresses 127.0.0.1 end")
    assert larbin.outcomes("crawl") == {web.url("/a"): "success"}
    assert "skipped as a title: line 1" in done.stderr
    larbin.write_conf("exitAtEnd", "inputFile urls.txt")
    assert "urls.txt: 1 accepted, 0 already known, 0 rejected" in larbin("run").stderr
