"""What documents refer to, and replacing it."""

import random

import pytest

from larbin_py.web import hrefs
from larbin_py.web.html import MAX_PARSED_SIZE, parse_whole
from larbin_py.web.references import References, in_link_header, in_markup, rewrite_markup

TEXTS = [
    (hrefs.in_style, r"""@import"1";@IMPORT url(2) print;a{b:URL( '\33' );c:url( \34 )}""", "1 2 3 4"),
    (hrefs.in_style, """a{b:image-set("1" 1x,'2' type("image/avif"),url(3) 2x, "4" 3dppx)}""", "1 2 3 4"),
    (hrefs.in_style, """/* url(no) */@namespace url(no);a{content:"url(no)";b:url(#no);c:url();d:url(1)}""", "1"),
    (hrefs.in_style, """a{content:"it's";b:url("1)");c:my-url(no)} /* url(no)""", "1)"),
    (hrefs.in_style, r""".after\:content-\[\'\]{b:url(1)}a{content:'';b:url(2)}""", "1 2"),
    (hrefs.in_srcset, " a,1.png 1x,b.png, c.png (x, y) 2x,,d.png", "a,1.png b.png c.png d.png"),
    (hrefs.in_script, """import {a as b, from} from "./1";import'/2';export*from"../3";import x,*as y from'./4'""", "./1 /2 ../3 ./4"),
    (hrefs.in_script, """import {\n a,\n $b\n} from\n"//h/1"\nf(()=>import(`./2`),import(/* x */ './3'))""", "//h/1 ./2 ./3"),
    (hrefs.in_script, """import a from "vue";import(`./${a}.js`);import("./"+a);reimport("./no");a.import("./no")""", ""),
    (hrefs.in_script, """// import "./no"\n/**\n * @type {import("./no")}\n */\ns="import './no'"\n/* x */import"./1";""", "./1"),
    (hrefs.in_script, """new Worker(new URL("w.js", import.meta.url));new URL(".",import.meta.url);new URL("no",a)""", "w.js"),
    (hrefs.in_import_map, r"""{"imports":{"a":"\/1","b/":"/no/","c":"./2"},"integrity":{"/1":"sha384-x"}}""", "/1 ./2"),
    (hrefs.in_manifest, """{"start_url":"/no","icons":[{"src": "1"}]}""", "1"),
]  # fmt: skip


@pytest.mark.parametrize(("find", "text", "expected"), TEXTS)
def test_hrefs_in_text_are_found_and_replaced(find, text, expected):
    assert [span.href for span in find(text)] == expected.split()
    assert hrefs.replace(text, find, lambda href: None) == text
    replaced = hrefs.replace(text, find, lambda href: "./it's (new)")
    assert [span.href for span in find(replaced)] == ["./it%27s%20%28new%29"] * len(expected.split())


def test_no_text_breaks_a_finder(rounds):
    chance = random.Random(1)
    for _ in range(rounds(1000)):
        find, text, _ = chance.choice(TEXTS)
        cuts = [chance.randrange(len(text)) for _ in range(6)]
        text = "".join(text[at : at + chance.randrange(30)] for at in cuts)
        assert all(0 <= span.start <= span.end <= len(text) for span in find(text))
        assert hrefs.replace(text, find, lambda href: None) == text


def test_the_files_of_a_vite_chunk():
    chunk = """const __vite__mapDeps=(i,m=__vite__mapDeps,d=(m.f||(m.f=["js/A-1.js","css/A-2.css"])))=>i;
        img.src="/app/assets/logo-Bx3_a-9Z.svg";route="/assets/list.html" """
    assert hrefs.in_bundle(chunk) == ["/app/assets/logo-Bx3_a-9Z.svg", "../js/A-1.js", "../css/A-2.css"]


def test_link_headers():
    value = (
        '</a,1.css>; rel=preload; as=style, </no>; title="x, <y>"; rel=next, <b>;REL="alternate stylesheet"'
    )
    assert in_link_header(value) == ["/a,1.css", "b"]


PAGE = b"""<meta http-equiv=refresh content="9; url=p1"><link rel=next href=p2><link rel=preconnect href=no>
<link rel="shortcut icon" href=r1><style>a>b{c:url(r2)}</style><script type=module>import "./r3"</script>
<script type=text/template>import "./no"</script><body background=r4><a href="p3#x" style="b:url(r5)">x</a>
<img src="" data-src=r6 data-srcset="r7 1x, r8 2x"><div data-src=no></div><amp-img src=r15></amp-img><form action=no></form>
<svg><use href="#no"/><use href=r9 /><use xlink:href="r10#i"/><image href=r11 /><g fill="url(r12#p)"/></svg>
<iframe src=f1></iframe><iframe srcdoc="<img src=r13>"></iframe><template><video poster=r14></template>"""


def test_every_reference_of_a_page_has_its_kind_and_can_be_replaced():
    document = parse_whole(PAGE, None)
    found = list(in_markup(document))
    assert all(each.href.lstrip("./")[0] == each.kind[0] for each in found)
    assert len(found) == 3 + 1 + 15
    links = References(document, "http://a.test/", requisites=True)
    assert {*links.pages, *links.requisites} == {each.href for each in found}
    assert {*links.pages} & {*links.requisites} == {"f1"}

    rewrite_markup(document, lambda each: f"/new/{each.href}")
    again = in_markup(parse_whole(document.encode(), "utf-8"))
    assert [each.href for each in again] == [f"/new/{each.href}" for each in found]


@pytest.mark.parametrize("tag", [b"<a href=/%b>", b"<b style=a:url(/%b)>"])
def test_a_tag_that_the_parser_repeats_is_read_only_so_often(tag):
    document = parse_whole(b"<p>" + tag % (b"x" * 500_000) + b"<p>x" * 200, None)
    links = References(document, "http://a.test/", requisites=True)
    assert 0 < sum(map(len, links.pages + links.requisites)) <= MAX_PARSED_SIZE
