"""Makes style sheets and SVG images work from disk."""

import html
import re
from collections.abc import Iterator

from larbin_py.export.site.files import CHARSET_RULE
from larbin_py.export.site.links import Links
from larbin_py.web import hrefs

_MASK = re.compile(r"mask(?:-image)?\s*+:([^;}]*+)", re.IGNORECASE)
_XML_HREF = re.compile(r"""[\s:]href\s*+=\s*+(?:"([^"<#][^"<]*+)"|'([^'<#][^'<]*+)')""")


def masks_in(css: str) -> set[str]:
    """Their hrefs. Unlike other images, a mask must be embedded."""
    values = _MASK.findall(css) if "mask" in css.lower() else []
    return {span.href for value in values for span in hrefs.in_style(value)}


def rewrite_style(css: str, links: Links) -> str:
    masks = masks_in(css)
    return hrefs.replace(
        CHARSET_RULE.sub('@charset "utf-8";', css),
        hrefs.in_style,
        lambda href: links.embedded(href) if href in masks else links.new_href(href),
    )


def rewrite_svg(markup: str, links: Links) -> str:
    """As text, since what an HTML parser has read may no longer be the same XML."""

    def new_href(escaped: str) -> str | None:
        href = links.new_href(html.unescape(escaped))
        return href and html.escape(href)

    return hrefs.replace(markup, _xml_hrefs, new_href)


def _xml_hrefs(markup: str) -> Iterator[hrefs.Span]:
    for found in _XML_HREF.finditer(markup):
        yield hrefs.Span(found[1] or found[2], *found.span(found.lastindex or 0))
