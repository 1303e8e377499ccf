"""A PCRE2 pattern that follows the tokenizer of the HTML standard (13.2.5), and matches all but the links.

PCRE2 copies a group a byte at a time, but what lies between two matches in one go. So each gap holds:

- the href of an anchor or of a <link> to a page, if that has no ">" and no character reference but &amp;
- or the source of any other tag that the links depend on, from after its "<" to its ">"
- or all the rest of the page, where only a tree can tell how to go on. No match follows that.

The parts are verbose patterns, and each begins after a "<". Every repeat is possessive, so no byte is read
more than a few times.
"""

from larbin_py.web.references import NOT_PAGES

_SPACE = r"\t\n\f\r\x20"
_ATTRIBUTE = rf"""[^{_SPACE}/>] [^{_SPACE}/>=]*+
    (?: [{_SPACE}]*+ = [{_SPACE}]*+ (?: "[^"]*+"? | '[^']*+'? | [^{_SPACE}>]*+ ) )?+"""
# Most attributes are written like this, and trying that first saves a tenth of the time.
_USUAL_ATTRIBUTES = rf"""(?: \x20[a-z][^{_SPACE}/>=]*+="[^"]*+" )*+"""
_ATTRIBUTES = rf"{_USUAL_ATTRIBUTES} (?> (?=>) | (?: [{_SPACE}/]++ | {_ATTRIBUTE} )*+ )"
# A third of a page is long scripts and styles. PCRE2 reads them faster with several bytes to a round.
_LONG_TEXT = rf"[^<] (?:{'[^<]' * 16})*+ [^<]*+"
_ANY_TAG = rf"/?[a-zA-Z] [^{_SPACE}/>]*+ {_ATTRIBUTES} >?+"
_COMMENT = r"!-- (?: -?> | (?: [^-]++ | -(?!-!?>) )*+ )"
_BOGUS_COMMENT = r"[!?/] [^>]*+"

_RAW_TEXT_TAGS = "style|title|textarea|xmp|noembed|noframes"
_LINKING_TAGS = "a|area|base|frame|link|meta|/?template"  # A <base> within a <template> does not count.
_NOT_PAGES = "|".join(sorted(NOT_PAGES))
_DOUBTFUL_TAGS = "svg|math|iframe|frameset|plaintext"  # unless a rule before knows what follows
_SPECIAL_TAGS = f"{_LINKING_TAGS}|{_RAW_TEXT_TAGS}|script|{_DOUBTFUL_TAGS}"
# The first letters of most tags tell that they are none of those.
_COMMON_TAG = rf"""/[a-su-z][a-z0-9]*+>
    | (?=[cdeghjkoqruvwyz]|li[^n]|sp|p[^l]|im) [^{_SPACE}/>]*+ {_ATTRIBUTES} >?+"""


def pattern() -> str:
    text_elements = " | ".join((_script(), *map(_raw_text, _RAW_TEXT_TAGS.split("|"))))
    svg = _foreign("svg", "desc|foreignObject")
    math = _foreign("math", "mi|mo|mn|ms|mtext|annotation-xml")
    without_links = rf"""(?!{_named(_SPECIAL_TAGS)}) (?> {_ANY_TAG} | {_COMMENT} | {_BOGUS_COMMENT} | )
        | {text_elements} | (?&svg) | (?&math)
        | (?= {_link_to_no_page()} | {_idle_meta()} ) {_ANY_TAG}"""
    return rf"""\G (?: \A | {_gap()} )
        (?: [^<]*+ < (?: {_COMMON_TAG} | (?!a\x20) (?:{without_links}) ) )*+
        [^<]*+ (?: \z | < (?:{_up_to_plain_href()})?+ )
        (?(DEFINE) {svg} {math} )"""


def _gap() -> str:
    """What is kept, which \\K leaves out of the match. The last byte of the match before tells its kind."""
    href = rf"""(?<=") [^"]*+ \K " | (?<=') [^']*+ \K ' | (?<==) [^{_SPACE}>]*+ \K"""
    iframe = rf"{_raw_text('iframe')} </{_named('iframe')}"
    return rf"(?:{href}) {_ATTRIBUTES} > | (?<=<) (?: {_named(_LINKING_TAGS)} | {iframe} ) {_ATTRIBUTES} > \K"


def _named(tags: str) -> str:
    return rf"(?i:{tags})(?=[{_SPACE}/>])"


def _up_to(attribute: str) -> str:
    """Within a tag, all up to the end of this name. Only the first attribute of a name counts."""
    name = rf"(?i:{attribute})(?=[{_SPACE}/>=])"
    usual = rf"""(?: \x20(?!{attribute})[a-z-]++="[^"]*+" )*+"""
    return rf"{usual} (?: [{_SPACE}/]++ | (?!{name}) {_ATTRIBUTE} )*+ {name}"


def _up_to_plain_href() -> str:
    def href(ends: str) -> str:
        # In an attribute, a name that "=" follows is no character reference.
        return rf"""(?: [^"'&>\r{ends}]++ | &amp; | &[a-zA-Z0-9]*+= )++"""

    return rf"""(?: {_named("a")} | (?={_link_to_page()}) (?i:link) ) {_up_to("href")} =
        (?: "(?={href("")}") | '(?={href("")}') | (?={href(_SPACE)}[{_SPACE}>]) )"""


def _link_to_page() -> str:
    relation = rf"""(?!(?i:{_NOT_PAGES})["']) [a-zA-Z_:/.-]++"""
    return rf"""{_named("link")} {_up_to("rel")} = (?: "{relation}" | '{relation}' )"""


def _link_to_no_page() -> str:
    relations = rf"(?:shortcut\x20)?+ (?i:{_NOT_PAGES})"
    return rf"""{_named("link")} {_up_to("rel")} = (?: "{relations}["\x20] | '{relations}' )"""


def _idle_meta() -> str:
    """One that is no refresh, and cannot say "nofollow" or "none" to robots."""

    def harmless(quote: str) -> str:
        return rf"{quote} (?: [^{quote}nN&]++ | (?i:n(?!&|o&|of[&o]|on[&e])) | &(?!\#) )*+ {quote}"

    content, not_refresh = "|".join(map(harmless, "\"'")), r"""["'] [a-qs-zA-QS-Z]"""
    return rf"""{_named("meta")} (?: (?!{_up_to("http-equiv")}) | {_up_to("http-equiv")} = {not_refresh} )
        (?: (?!{_up_to("name")}) | {_up_to("content")} = (?:{content}) )"""


def _raw_text(tag: str) -> str:
    """An element that holds only text, up to its end tag."""
    return rf"{_named(tag)} {_ATTRIBUTES} (?: {_LONG_TEXT} | <(?!/{_named(tag)}) )*+"


def _script() -> str:
    """After <!-- and then <script within a script, the next </script does not end it."""
    name, until_comment_ends = _named("script"), r"[^<-]++ | -(?!->)"
    inner = rf"<{name} (?: {until_comment_ends} | <(?!/{name}) )*+ (?:</{name})?+"
    escaped = rf"<!(?=--) (?: {until_comment_ends} | {inner} | <(?!/{name}) )*+"
    return rf"{name} {_ATTRIBUTES} (?: {_LONG_TEXT} | {escaped} | <(?!/{name}) )*+"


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
