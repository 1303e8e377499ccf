"""A PCRE2 pattern that follows the tokenizer of the HTML standard (13.2.5), and stops at what holds a link.

Each match sets group 1, since every further group in the output would cost a tenth of the time. It holds:

- the href of an anchor, if that has no ">" and no character reference but &amp;
- or the source of any other tag that the links depend on, from after its "<" to its ">"
- or nothing, where only a tree can tell how to go on. That is the last match.

The parts are verbose patterns, and each begins after a "<". Every repeat is possessive, so no byte is read
more than a few times.
"""

from larbin_py.web.references import NOT_PAGES

_SPACE = r"\t\n\f\r\x20"
_ATTRIBUTE = rf"""[^{_SPACE}/>] [^{_SPACE}/>=]*+
    (?: [{_SPACE}]*+ = [{_SPACE}]*+ (?: "[^"]*+"? | '[^']*+'? | [^{_SPACE}>]*+ ) )?+"""
# Most attributes are written like this, and trying that first saves a tenth of the time.
_USUAL_ATTRIBUTES = r"""(?: \x20[a-z-]++="[^"]*+" )*+"""
_ATTRIBUTES = rf"{_USUAL_ATTRIBUTES} (?> (?=>) | (?: [{_SPACE}/]++ | {_ATTRIBUTE} )*+ )"
_ANY_TAG = rf"/?[a-zA-Z] [^{_SPACE}/>]*+ {_ATTRIBUTES} >?+"
_COMMENT = r"!-- (?: -?> | (?: [^-]++ | -(?!-!?>) )*+ )"
_BOGUS_COMMENT = r"[!?/] [^>]*+"

_RAW_TEXT_TAGS = "style|title|textarea|xmp|noembed|noframes"
_LINKING_TAGS = "a|area|base|frame|link|meta|/?template"  # A <base> within a <template> does not count.
_DOUBTFUL_TAGS = "svg|math|iframe|frameset|plaintext"  # unless a rule before knows what follows
_SPECIAL_TAGS = f"{_LINKING_TAGS}|{_RAW_TEXT_TAGS}|script|{_DOUBTFUL_TAGS}"
_SKIP = "(*SKIP)(*FAIL)"  # The search goes on from here, with no match.


def pattern() -> str:
    text_elements = " | ".join((_script(), *map(_raw_text, _RAW_TEXT_TAGS.split("|"))))
    svg = _foreign("svg", "desc|foreignObject")
    math = _foreign("math", "mi|mo|mn|ms|mtext|annotation-xml")
    return rf"""< (?=[a-zA-Z/!?]) (?|
          (?!{_named(_SPECIAL_TAGS)}) (?> {_ANY_TAG} | {_COMMENT} | {_BOGUS_COMMENT} ) {_SKIP}
        | {_plain_anchor()}
        | (?> {text_elements} | (?&svg) | (?&math) ) {_SKIP}
        | (?! {_link_to_no_page()} | {_idle_meta()} ) ( {_named(_LINKING_TAGS)} {_ATTRIBUTES} > )
        | ( {_raw_text("iframe")} </{_named("iframe")} {_ATTRIBUTES} > )
        | (?={_named(_DOUBTFUL_TAGS)}) () (?s:.*+)
        | {_ANY_TAG} {_SKIP} )
        (?(DEFINE) {svg} {math} )"""


def _named(tags: str) -> str:
    return rf"(?i:{tags})(?=[{_SPACE}/>])"


def _up_to(attribute: str) -> str:
    """Within a tag, all up to the end of this name. Only the first attribute of a name counts."""
    name = rf"(?i:{attribute})(?=[{_SPACE}/>=])"
    return rf"(?: [{_SPACE}/]++ | (?!{name}) {_ATTRIBUTE} )*+ {name}"


def _plain_anchor() -> str:
    # In an attribute, a name that "=" follows is no character reference.
    href = r"""(?: [^"'&>\r]++ | &amp; | &[a-zA-Z0-9]*+= )++"""
    return rf"""{_named("a")} {_up_to("href")} = (?| "({href})" | '({href})' ) {_ATTRIBUTES} >"""


def _link_to_no_page() -> str:
    relations = "|".join(sorted(NOT_PAGES))
    return rf"""{_named("link")} {_up_to("rel")} = (?: "(?:{relations})["\x20] | '(?:{relations})' )"""


def _idle_meta() -> str:
    """One that is no refresh, and cannot say "no" to robots."""
    without_no = r""" "(?: [^"nN&]++ | [nN](?![oO&]) | &(?!\#) )*+" """
    return rf"""{_named("meta")} (?!{_up_to("http-equiv")})
        (?: (?!{_up_to("name")}) | {_up_to("content")} = {without_no} )"""


def _raw_text(tag: str) -> str:
    """An element that holds only text, up to its end tag."""
    return rf"{_named(tag)} {_ATTRIBUTES} (?: [^<]++ | <(?!/{_named(tag)}) )*+"


def _script() -> str:
    """After <!-- and then <script within a script, the next </script does not end it."""
    name, until_comment_ends = _named("script"), r"[^<-]++ | -(?!->)"
    inner = rf"<{name} (?: {until_comment_ends} | <(?!/{name}) )*+ (?:</{name})?+"
    escaped = rf"<!(?=--) (?: {until_comment_ends} | {inner} | <(?!/{name}) )*+"
    return rf"{name} {_ATTRIBUTES} (?: [^<]++ | {escaped} | <(?!/{name}) )*+"


def _foreign(tag: str, integration_points: str) -> str:
    """An SVG image or a formula with no link, which reads the same whether or not HTML has broken out of it.

    Here a <style> or a <title> may hold tags, and an integration point may hold HTML. So they must hold none.
    """
    text = r"(?: [^<]++ | <(?![a-zA-Z/!?]) )*+"
    cdata = r"<!\[CDATA\[ (?: [^<\]]++ | \](?!\]>) )*+ \]\]>"
    holder_of_text = rf"""(?<in_{tag}> {_named(f"{_RAW_TEXT_TAGS}|script|{integration_points}")} )
        {_ATTRIBUTES} > (?:{text}{cdata})*+ {text} </(?i:\k<in_{tag}>)>"""
    other_tag = rf"(?!{_named(f'{_SPECIAL_TAGS}|{integration_points}|/svg|/math')}) {_ANY_TAG}"
    child = rf"{holder_of_text} | (?&{tag}) | {other_tag} | {_COMMENT} | \?[^>]*+"
    return rf"""(?<{tag}> {_named(tag)} (?: {_USUAL_ATTRIBUTES} \x20?/>
        | {_ATTRIBUTES} (?: [^<]*+ <(?:{child}) )*+ [^<]*+ </{_named(tag)} {_ATTRIBUTES} ) )"""
