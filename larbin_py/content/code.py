"""Turns highlighted code back into its lines, with its language and without line numbers."""

import itertools
import re

from turbohtml import Element, Text

from larbin_py.content.tables import rows_of

_NUMBERS = re.compile(r"[\d\s]*")
_GUTTER = re.compile(r"gutter|line-?n(?:o|um)|blob-num|ln-numbers|crayon-nums")
_NOT_CODE = "button, .linenos, .lineno, .line-number, .linenumber, .line-numbers-rows, .ln, .lnt"
_LINES = "br, div, p, li, tr, .line, .code-line, .token-line, [data-line]"
_LANGUAGE = re.compile(
    r"(?:(?<!\S)(?:language-|lang-|highlight-source-|highlight-|mw-highlight-lang-|brush:\s*)"
    r"|^(?:sourceCode|code|hljs|highlight) )(?!language-|lang-|highlight|hljs|notranslate)([\w+#-]{1,30})"
)
_LANGUAGE_NAME = re.compile(r"[\w+#-]{1,30}")
_NO_LANGUAGE = ("default", "none", "text", "plain", "plaintext", "undefined")


def restore_code(tree: Element) -> None:
    """Afterwards each <pre> holds one <code>, which holds only text."""
    for table in tree.find_all("table"):
        _unnumber(table)
    for code in tree.select("code:not(pre *)"):
        if (code.find("br") or "\n" in code.text.strip()) and _is_listing(code):
            code.wrap(Element("pre"))
    for pre in tree.select("pre:not(pre *)"):
        language = _language(pre)
        pre.remove(_NOT_CODE)
        code = Element("code", {"class": f"language-{language}"} if language else {}, [Text(_lines(pre))])
        pre.clear()
        pre.attrs.clear()
        pre.append(code)


def _is_listing(code: Element) -> bool:
    """Code within a sentence may have a line break in its source too."""
    return bool(code.find("br") or "pre" in (code.attr("style") or "") or _language_of(code))


def _unnumber(table: Element) -> None:
    """A table with line numbers beside the code becomes a <pre>."""
    rows = rows_of(table)
    if not rows or any(len(cells) != 2 for cells in rows) or table.find("table"):
        return
    numbers, code = rows[0]
    marked = _GUTTER.search(numbers.attr("class") or "") or table.closest("pre, code")
    if not (marked or (len(rows) == 1 and numbers.find("pre") and code.find("pre"))):
        return
    if all(_NUMBERS.fullmatch(numbers.text) for numbers, _ in rows):
        lines = [code.find("pre") or code for _, code in rows]
        for line in lines:
            line.tag = "div"
        table.clear()
        table.tag = "pre"
        table.extend(lines)


def _lines(pre: Element) -> str:
    if not (starts := set(pre.select(_LINES))):
        return pre.text
    pieces, ended = [], True
    for node in pre.descendants:
        if isinstance(node, Text) and node.data:
            pieces.append(node.data)
            ended = node.data.endswith("\n")
        elif isinstance(node, Element) and node in starts:
            if node.tag == "br" or not ended:
                pieces.append("\n")
            ended = node.tag == "br" or len(node) > 0  # an empty one is a blank line
    return "".join(pieces)


def _language(pre: Element) -> str | None:
    around = [above for above in itertools.islice(pre.ancestors, 3) if isinstance(above, Element)]
    for element in filter(None, (pre.find("code"), pre, *around)):
        if language := _language_of(element):
            return None if language in _NO_LANGUAGE else language
    return None


def _language_of(element: Element) -> str | None:
    if element.tag in ("html", "body"):  # theirs is a human language
        return None
    named = element.attr("data-lang") or element.attr("data-language") or ""
    if _LANGUAGE_NAME.fullmatch(named):
        return named.lower()
    found = _LANGUAGE.search((element.attr("class") or "")[:200])
    return found[1].lower() if found else None
