import random
import re

import pytest
import turbohtml

from larbin_py.content.parsed import Parsed
from larbin_py.content.visible import text_of

LONG = "Words of the page. " * 50


def page(markup):
    return Parsed(markup.encode(), "text/html; charset=utf-8", "http://a.test/dir/")


@pytest.mark.parametrize(
    "markup",
    [
        '<span style="display:none">0009</span>42<p hidden>x</p>',
        '<i style="color:red; DISPLAY : none !important">x</i>42<b style="visibility:hidden">x</b>',
        "<style>p{margin:0}.key,#b{display:none}</style><span class=key>0009</span>42<p id=b>x",
        '<p class="a hidden">x<p class=d-none>x</p>42<dialog>x</dialog><template>x</template>',
        "<svg><title>x</title><desc>x</desc></svg>42<iframe>x</iframe><video>x</video>",
        "<math><semantics><mn>42</mn><annotation>x</annotation></semantics></math>",
        "<div hidden><h1>x</h1></div>42",
    ],
)
def test_hidden_text_stays_out(markup):
    assert page(markup).text() == page(markup).markdown() == "42"


@pytest.mark.parametrize(
    "markup",
    [
        "<details><summary>More</summary>42</details>",
        "<div role=tabpanel hidden>42</div>",
        '<button aria-controls=a></button><div id=a style="display:none">42</div>',
        '<div class=accordion-item><div style="display:none">42</div></div>',
        "<p hidden=until-found>42",
        '<p class="hidden md:block">42',
        '<p class=hidden style="display:block">42',
        '<p style="overflow:hidden; border:none" aria-hidden=true>42',
        '<body style="display:none">42',
        f"<div hidden><h1>42</h1>{LONG}</div>",
        '<div hidden id="S:1">42</div>',
        "<style>@media print{.a{display:none}}</style><style media=print>.a{display:none}</style><p class=a>42",
        "<style>.a{display:none}.open .a{display:block}</style><p class=a>42",
        "<noscript>42</noscript>",
    ],
)
def test_what_a_reader_can_see_or_open_stays(markup):
    assert "42" in page(markup).text()


@pytest.mark.parametrize(
    "markup",
    [
        '<pre><code class="hljs language-python">if a:\n    <b>b</b>()\n\nc</code></pre>',
        '<div class="highlight-python notranslate"><div class=highlight><pre><span class=linenos>1</span>if a:\n    b()\n\nc\n</pre></div></div>',
        '<div class="language-python highlight"><table><tr><td class=linenos><pre>1\n2\n3\n4</pre><td class=code><div><pre><code>if a:\n    b()\n\nc</code></pre></div></table></div>',
        '<figure class="highlight python"><table><tr><td class=gutter><pre>1<br>2</pre><td><pre><span class=line>if a:</span><br><span class=line>    b()</span><br><span class=line></span><br><span class=line>c</span></pre></table></figure>',
        "<pre><code class=lang-python><table><tr><td>1<td>if a:<tr><td>2<td>    b()<tr><td>3<td><tr><td>4<td>c</table></code></pre>",
        "<pre data-language=python><button>Copy</button><div>if a:</div><div>&nbsp;&nbsp;&nbsp;&nbsp;b()</div><div></div><div>c</div></pre>",
        '<pre class="sourceCode python"><span class=line>if a:</span>\n<span class=line>    b()</span>\n<span class=line></span>\n<span class=line>c</span></pre>',
        '<pre class="brush: python"><span class=token-line>if a:<br></span><span class=token-line>    b()<br></span><span class=token-line><br></span><span class=token-line>c</span></pre>',
        "<div><code class=language-python>if a:\n    b()\n\nc</code></div>",
    ],
)
def test_code_keeps_its_lines_and_language_and_loses_its_numbers(markup):
    assert page(markup).markdown() == "```python\nif a:\n    b()\n\nc\n```"
    assert page(markup).text() == "if a:\n    b()\n\nc"


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ('<h2>1.&nbsp;Tides<a class=headerlink href="#t">¶</a></h2>', "## 1. Tides"),
        ('<h2><a href="#t">#</a> Tides<span class=mw-editsection>[edit]</span></h2>', "## Tides"),
        ('<h2><a href="#t">Tides</a></h2><h3></h3><p>See ¶ 4', "## Tides\n\nSee ¶ 4"),
        (
            '<a href=a title="x\ny">a</a><a href=b>b</a><a href=c></a>',
            "[a](http://a.test/dir/a) [b](http://a.test/dir/b)",
        ),
        ("<p>a&emsp;<b>b <strong>c</strong></b>", "a **b c**"),
        ("<body class=lang-en><pre>&amp;#160;</pre>", "```\n&#160;\n```"),
        (
            "<table><caption>T</caption><tr><th colspan=2>a<th>b<tr><td rowspan=2>1<td><p>x|y<p>z<td>2<tr><td>3<td>4</table>",
            "T\n\n| a |  | b |\n| --- | --- | --- |\n| 1 | x\\|y z | 2 |\n|  | 3 | 4 |",
        ),
        (
            "<table><tr><td>1<td><code>A</code><tr><td>2<td><code>B</code></table>",
            "| 1 | `A` |\n| --- | --- |\n| 2 | `B` |",
        ),
        ("<table><tr><td>Menu<td><h1>T</h1><p>a<tr><td>b<td>c</table>", "Menu\n\n# T\n\na\n\nb\n\nc"),
        ("<table><tr><th>a<th>b<tr><td>c<td><pre>1\n2</pre></table>", "a\n\nb\n\nc\n\n```\n1\n2\n```"),
    ],
)
def test_markdown_is_plain(markup, markdown):
    assert page(markup).markdown() == markdown


def test_images_leave_no_blank_lines_but_code_keeps_its_own():
    assert page("<p>a<p><img src=a><p><img src=b><p>b").text() == "a\n\nb"
    assert page("<pre>a\n\n\n\nb</pre>").text() == "a\n\n\n\nb"


def test_chosen_elements_stand_apart_and_show_even_if_hidden():
    markup = "<b>1</b><b hidden>2<i hidden>x</i></b><table><tr><td>a<td>b<tr><td>c<td>d</table>"
    extract = (parsed := page(markup)).extract()
    extract.keep(extract.tree.select("b, i, tr"))
    assert extract.markdown() == "**1**\n\n**2**\n\n| a | b |\n| --- | --- |\n| c | d |"
    assert extract.html().startswith('<b>1</b><b hidden="">')
    assert parsed.document().html == page(markup).document().html


def test_an_elements_text_is_one_line_of_what_is_seen():
    document = turbohtml.parse("<table><tr><td><i hidden>0009</i>42<td>a<br>b<ul><li>c</table>")
    assert text_of(document.find("tr")) == "42 a b c"
    assert "0009" in document.html


@pytest.mark.parametrize(
    "markup",
    [
        "<div>word " * 2000,
        "<table>" + "<tr><td rowspan=9999 colspan=9999>word<td>b" * 1000,
        "<table><tr><th>a<th>" + "word " * 2000 + "<tr><td>a<td>b" * 1000,
        "<table><tr>" + "<td>word" * 1000 + "<tr><td>b" * 1000,
    ],
    ids=["deep", "spans", "wide", "ragged"],
)
def test_output_stays_in_proportion_to_hostile_markup(markup):
    extract = page(markup).extract()
    assert len(extract.text()) < 2 * len(markup) > len(extract.markdown())
    extract.keep_main()
    assert "word" in extract.text()


@pytest.mark.parametrize(
    "tag", ["<a href=/" + "x" * 20_000 + ">", "<b class='" + "x " * 10_000 + "'>"], ids=["a", "b"]
)
def test_a_long_tag_that_the_parser_repeats_in_each_block_is_bounded(tag):
    extract = (parsed := page(f"<p>{tag}" + "<p>word" * 1000)).extract()
    assert len(extract.markdown()) + len(extract.html()) + len("".join(parsed.links())) < 1_000_000
    assert extract.text().count("word") == 1000
    assert not parsed.whole


def test_any_markup_keeps_its_words_and_has_main_content_among_them():
    chance = random.Random(1)
    tags = "div p a b h1 h2 ul li dl dt dd table tr td th caption pre code nav footer main br img svg label select"
    for _ in range(300):
        pieces = [
            chance.choice(
                [
                    f"<{tag}>",
                    f"<{tag} href=#a colspan=2 class=line>",
                    f"</{tag}>",
                    f" w{number} ",
                    f" w{number} ",
                ]
            )
            for number, tag in enumerate(chance.choices(tags.split(), k=chance.randrange(60)))
        ]
        markup = "".join(pieces)
        extract, words = page(markup).extract(), set(re.findall(r"w\d+", markup))
        assert set(re.findall(r"w\d+", extract.text())) == words, markup
        assert set(re.findall(r"w\d+", extract.markdown())) == words, markup
        extract.keep_main()
        main = set(re.findall(r"w\d+", extract.text()))
        assert main == set(re.findall(r"w\d+", extract.html())) <= words, markup
        assert bool(main) == bool(words), markup
