"""Takes out of a tree what a reader cannot see. What a reader can open, such as a tab, stays."""

import copy
import itertools
import re
from collections.abc import Callable, Collection, Iterable
from functools import cache

from turbohtml import Document, Element, Text

from larbin_py.content.blocks import HEADINGS

_NEVER_SHOWN = (
    "head, title, script, style, template, iframe, noembed, noframes, video, audio, datalist, rp, desc, "
    "annotation, annotation-xml"
)
_MAYBE_HIDDEN = "[hidden], dialog:not([open]), [style*=none i], [style*=hidden i]"
_HIDING_STYLE = re.compile(r"(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# CSS frameworks agree on these, so the style sheet is not needed. KaTeX writes each formula twice.
_HIDING_CLASSES = (".hidden", ".d-none", ".is-hidden", ".katex-html")
_SHOWN_WHEN_WIDE = re.compile(r":(?:block|flex|grid|inline|table|contents)|\bd-(?:sm|md|lg|x+l)-")
_DISPLAY = re.compile(r"display\s*:\s*(\w+)")
_PLAIN_SELECTOR = re.compile(r"[.#][A-Za-z_][\w-]*", re.ASCII)
_LEAST_PAGE_SIZE, _MAX_FRAMES = 500, 20
_MAX_RULES, _MAX_RULE_SIZE = 20, 500
_OPENS = re.compile(
    r"(?<![a-z])tabs?(?![a-z])|tab(?:bed|pane|content)|accordion|collaps|spoiler|answer|faq|expand|read-?more",
    re.IGNORECASE,
)
_CONTROLS = ("aria-controls", "data-target", "data-bs-target", "href")
_STREAMED_ID = re.compile(r"S:[0-9a-f]+")  # React sends late parts of a page hidden, then moves them in
_ODD_SPACE = re.compile("[\xa0\u2000-\u200a\u2028\u2029\u202f\u205f]")
_PERMALINK_MARKS = " \t\r\n\xa0\u200b¶#§🔗⚓\ufe0e\ufe0f\uf0c1"


def text_of(element: Element) -> str:
    """On one line. The element is left as it is, and counts even if it is hidden itself."""
    if element.find() is None:
        return " ".join(element.text.split())
    element = copy.deepcopy(element)
    remove_unseen(element)
    element.tag = "div"  # a row or a cell has no layout outside its table
    for part in element.select("td, th, li, table, tbody, thead, tr"):
        part.tag = "div"
    return " ".join(element.to_text().split())


def remove_unseen(tree: Element, hiding: Iterable[str] = (), spared: Collection[object] = ()) -> None:
    """`hiding` are the selectors that the page's styles hide."""
    classes = ", ".join((*_HIDING_CLASSES, *hiding))
    tree.remove(_NEVER_SHOWN)
    hidden = [element for element in tree.select(_MAYBE_HIDDEN) if _hides_itself(element)]
    hidden += [element for element in tree.select(classes) if not _shows_itself(element)]
    if hidden:
        controlled, opens = _controlled_ids(tree), cache(_is_named_to_open)
        hidden = [one for one in hidden if one not in spared and not _can_open(one, controlled, opens)]
        frames = _frames(tree, hidden)
        for element in hidden:
            if element not in frames:
                element.extract()
    _remove_permalinks(tree)
    _mend_spaces(tree)


def _mend_spaces(tree: Element) -> None:
    if _ODD_SPACE.search(tree.text):
        for node in tree.descendants:
            if type(node) is Text and not node.data.isascii():
                node.data = _ODD_SPACE.sub(" ", node.data)
    # Style sheets set these apart, so the markup often has no space between them.
    for element in tree.select("option, :is(a, button, label) + :is(a, button, label)"):
        if isinstance(element.previous_sibling, Element):
            element.insert_before(Text(" "))


def _hides_itself(element: Element) -> bool:
    if (hidden := element.attr("hidden")) is not None:
        return hidden != "until-found"
    return element.tag == "dialog" or bool(_HIDING_STYLE.search(element.attr("style") or ""))


def _shows_itself(element: Element) -> bool:
    """Whether it overrides the class that hides it."""
    display = _DISPLAY.search(element.attr("style") or "")
    return bool(display or _SHOWN_WHEN_WIDE.search(element.attr("class") or ""))


def hiding_selectors(tree: Document) -> list[str]:
    """The classes and ids that the page's own styles hide outright, and that no other rule shows."""
    hiding: dict[str, None] = {}
    shown: set[str] = set()
    for style in tree.iter_elements("style"):
        css, depth, counted = style.text, int(style.attr("media") not in (None, "", "all", "screen")), 0
        for display in _DISPLAY.finditer(css):
            at = display.start()
            depth += css.count("{", counted, at) - css.count("}", counted, at)
            counted = at
            selectors = css[max(at - _MAX_RULE_SIZE, 0) : at].rpartition("{")[0].rpartition("}")[2]
            if display[1] != "none":
                shown.update(_PLAIN_SELECTOR.findall(selectors))
            elif depth == 1:  # a deeper rule is under a condition, such as @media
                hiding.update(dict.fromkeys(map(str.strip, selectors.split(","))))
    return [one for one in hiding if one not in shown and _PLAIN_SELECTOR.fullmatch(one)][:_MAX_RULES]


def _controlled_ids(tree: Element) -> set[str]:
    controls = tree.select('[aria-controls], [data-target], [data-bs-target], a[href^="#"]')
    values = (control.attr(name) or "" for control in controls for name in _CONTROLS)
    return {id.removeprefix("#") for value in values for id in value.split()} - {""}


def _frames(tree: Element, hidden: list[Element]) -> list[Element]:
    """Those that hold the page itself. A script shows them once it has loaded."""
    frames = []
    with_headings = (element for element in hidden if element.find(["main", "h1", "h2"]))
    for element in itertools.islice(with_headings, _MAX_FRAMES):
        least_share = 0.2 if element.find(["main", "h1"]) else 0.5
        if (size := _size(element)) > _LEAST_PAGE_SIZE and size > least_share * _size(tree):
            frames.append(element)
    return frames


def _size(element: Element) -> int:
    return len("".join(element.text.split()))


def _can_open(element: Element, controlled: set[str], opens: Callable[[Element], bool]) -> bool:
    id, parent = element.attr("id") or "", element.parent
    if id in controlled or _STREAMED_ID.fullmatch(id) or element.tag == "main" or opens(element):
        return True
    return element.tag in ("div", "section", "dd") and isinstance(parent, Element) and opens(parent)


def _is_named_to_open(element: Element) -> bool:
    return bool(_OPENS.search(" ".join(element.attr(name) or "" for name in ("id", "class", "role"))))


def _remove_permalinks(tree: Element) -> None:
    for link in tree.select('a[href*="#"]'):
        parent, text = link.parent, link.text
        in_heading = isinstance(parent, Element) and parent.tag in (*HEADINGS, "dt", "caption")
        is_mark = not text.strip(_PERMALINK_MARKS) and not link.find("img")
        if is_mark and (in_heading or link.has_class("headerlink") or "¶" in text):
            link.extract()
        elif in_heading and (link.attr("href") or "").startswith("#") and not link.closest("dt"):
            link.unwrap()
    tree.remove(".mw-editsection")
