"""Finds the hrefs in text that is not markup: a style sheet, a script, a header, an attribute's value.

Each finder says where in the text they are, so that they can be replaced with all else left as it was.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote


class Span(NamedTuple):
    href: str  # with no escapes
    start: int
    end: int


Finder = Callable[[str], Iterator[Span]]

_REFRESH = re.compile(
    r"\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:\"([^\"]*)|'([^']*)|(.+))", re.IGNORECASE | re.DOTALL
)
# A URL may hold commas. Unless it ends in one, its descriptors run to the next.
_CANDIDATE = re.compile(r"([^\s,]++(?:,++[^\s,]++)*+)(?:,|(?:[^,(]++|\([^)]*+)*+)", re.ASCII)

_CSS_STRING = r""" "((?:[^"\\\n]++|\\.)*+)"?+ | '((?:[^'\\\n]++|\\.)*+)'?+ """
# Comments, escapes and other strings are matched too, so that nothing within them counts.
_CSS_TOKEN = re.compile(
    rf"""(?=[/@ui"'\\])(?:
        /\*.*?(?:\*/|\Z) | @namespace[^;]*+ | \\.
        | (?:(?:url\(|@import|image-set\()\s*+)?+ (?:{_CSS_STRING})
        | (?<![\w-])url\(\s*+((?:[^\s)\\]++|\\[0-9a-f]{{1,6}}+\s?|\\.)*+)
    )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII,
)
_IMAGE_OPTION = re.compile(r"\s*+(?:[\d.]++(?:x|dp\w+)\b|type\()")  # what follows a string in image-set()
_CSS_ESCAPE = re.compile(r"\\(?:([0-9A-Fa-f]{1,6})\s?|\r?\n|(.))")

_IMPORT = re.compile(
    r"""(?: import\s*+\(?+
          | (?:im|ex)port (?<![\w$]..port)
            (?:[\s*,{}]++ (?!from\s*+["']|(?:im|ex)port\b) [\w$]++)*+ [\s*,{}]++ from)
        \s*+(?:/\*[^*]{0,200}+\*/\s*+)?+ ["'`] ((?:\.{0,2}/|https?://)[^"'`\s\\$]++) ["'`] (?!\s*+\+)""",
    re.VERBOSE,
)
_BESIDE_MODULE = re.compile(r"""new URL\(\s*+["'`]([^"'`\s\\$]++)(?<![/.])["'`]\s*+,\s*+import\.meta\.url""")
_COMMENT_LINE = re.compile(r"\n[ \t]*+(?://[^\n]*+|/?\*(?:(?!\*/)[^\n])*+)\Z")
_VITE_DEPENDENCIES = re.compile(r"__vite__mapDeps\b[^\[]{0,200}+\[([^\]]*+)")
_VITE_ASSET = re.compile(r"""["'`](/(?:[\w-]++/)*?assets/[\w.@-]+-[\w-]{8}\.\w{2,5})["'`]""")
_QUOTED_FILE = re.compile(r"""["'`]([^"'`,]+\.(?:m?js|css))["'`]""")
_MAPPED_MODULE = re.compile(r'"\s*+:\s*+"((?:\.{0,2}\\?/|https?:)(?:[^"\\]++|\\.)*+)(?<!/)"')
_MANIFEST_IMAGE = re.compile(r'"src"\s*+:\s*+"((?:[^"\\]++|\\.)*+)"')
_ENDS_AN_HREF = re.compile(r"""[\s"'`()\\<>]""", re.ASCII)


def whole(value: str) -> Iterator[Span]:
    yield Span(value, 0, len(value))


def in_srcset(value: str) -> Iterator[Span]:
    return map(_last_group, _CANDIDATE.finditer(value))


def in_refresh(value: str) -> Iterator[Span]:
    """Of a Refresh header or its <meta> twin."""
    if found := _REFRESH.match(value):
        yield _last_group(found)


def in_style(css: str) -> Iterator[Span]:
    """Those in url(), @import and image-set(), but for any that points into the page itself."""
    if "url(" not in (lower := css.lower()) and "@import" not in lower and "image-set(" not in lower:
        return
    for token in _CSS_TOKEN.finditer(css):
        is_bare_string = token[0][0] in "\"'" and not _IMAGE_OPTION.match(css, token.end())
        if token.lastindex and not is_bare_string:
            span = _last_group(token)
            if (href := _CSS_ESCAPE.sub(_unescaped, span.href).strip()) and not href.startswith("#"):
                yield span._replace(href=href)


def in_script(script: str) -> Iterator[Span]:
    """What it imports by a literal, and what it names beside `import.meta.url`. A bare name is no URL."""
    if "import" not in script and "export" not in script:
        return
    matches = [*_IMPORT.finditer(script), *_BESIDE_MODULE.finditer(script)]
    for found in sorted(matches, key=re.Match.start):
        start = found.start()
        before = script[start - 300 : start] if start >= 300 else f"\n{script[:start]}"
        # It may be the end of another name, or an example in a string or a comment.
        if not (before[-1].isalnum() or before[-1] in "._$\"'`" or _COMMENT_LINE.search(before)):
            yield _last_group(found)


def in_import_map(text: str) -> Iterator[Span]:
    return _json_strings(_MAPPED_MODULE, text)


def in_manifest(text: str) -> Iterator[Span]:
    """A web app's icons."""
    return _json_strings(_MANIFEST_IMAGE, text)


def in_bundle(script: str) -> list[str]:
    """The files that a chunk built by Vite loads by other means than an import. They cannot be replaced."""
    hrefs: list[str] = _VITE_ASSET.findall(script)
    if table := _VITE_DEPENDENCIES.search(script):
        files = _QUOTED_FILE.findall(table[1])
        # The table's paths begin at the app's root, and this chunk lies beside the scripts among them.
        up = next(("../" * file.count("/") for file in files if file.endswith("js")), "../")
        hrefs += [file if file.startswith((".", "/", "http")) else up + file for file in files]
    return hrefs


def replace(text: str, find: Finder, new_href: Callable[[str], str | None]) -> str:
    """`new_href` gives None for one that is to stay."""
    pieces, at = [], 0
    for span in find(text):
        if span.start >= at and (href := new_href(span.href)) is not None:
            if find is not whole:
                href = _ENDS_AN_HREF.sub(lambda character: quote(character[0]), href)
            pieces += [text[at : span.start], href]
            at = span.end
    return "".join([*pieces, text[at:]])


def _last_group(found: re.Match[str]) -> Span:
    group = found.lastindex or 0
    return Span(found[group], *found.span(group))


def _json_strings(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for span in map(_last_group, pattern.finditer(text)):
        try:
            href = json.loads(f'"{span.href}"')
        except ValueError:
            continue
        yield span._replace(href=href.encode(errors="replace").decode())  # JSON can spell half a character.


def _unescaped(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[2] or ""
    code = int(escape[1], 16)
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\ufffd"
