"""Links that do something, and lead to no content: logging out, editing, comparing revisions."""

import re
from urllib.parse import unquote

from larbin_py.web.urls import target_of

_LEAVING = r"""(?:log|sign)[-_+ ]?(?:out|off|me[-_ ]?out) | ausloggen | abmelde?(?:n|ung)
    | uitloggen | afmelden | (?:se[-_ ])?d[eé]conne(?:xion|cter) | cerrar[-_ ]?sesi[oó]n | wyloguj
    | end[-_]?session | выход | выйти | 退出登录 | 注销 | 登出 | ログアウト | 로그아웃"""
_LOGS_OUT = re.compile(
    rf"""(?:{_LEAVING}) (?:[-_]?(?:user|all|now|action|confirm|session|submit)\w{{0,20}})?
            (?:\.(?:php|aspx?|ashx|jspx?|cgi|pl|cfm|do|action|x?html?))? (?:[/?&;=]|$)
        | /sessions?/(?:destroy|delete|end)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SAYS_LOG_OUT = re.compile(rf"\W*(?:{_LEAVING})\W*(?:[(\[].*)?", re.IGNORECASE | re.VERBOSE)
# A site puts such a token only in a link that changes something, such as one that deletes a post.
_HAS_TOKEN = re.compile(
    r"[?&;](?:(?:_wpnonce|sectok|sesskey|_?[cx]srf\w*+|authenticity_token)=[^&]|token=\w+\+\\)", re.IGNORECASE
)
# The return address of a login page or a language switch may name any page.
_RETURN_ADDRESS = re.compile(r"(?<=[?&])(?:returnto\w*|referr?er|from|q|s|search)=[^&]*", re.IGNORECASE)
_TOOL = re.compile(
    r"""[?&;](?: (?:action|veaction|do|mode)=(?!(?:view|show|read|display|list|download|article|page)(?:&|$))
               | (?:oldid|diff|rev|printable|replytocom|returnto|redirect_to|share|sort|orderby|add-to-cart)=
               | redirect=no )
        | [/=](?:Sp(?:e|%C3%A9)[cz]iaa?le?|Especial|Specjalna)(?::|%3A)
        | /(?:edit|history|revisions|diff|blame|log_?in|sign[-_]?(?:in|up)|register|wp-login\.php)/?(?:\?|$)
        | /(?:wp-json|wp-admin)/ | [?&]rest_route=""",
    re.IGNORECASE | re.VERBOSE,
)


def acts_for_user(url: str) -> bool:
    """Whether it would log a user out, or change something in their name."""
    target = unquote(target_of(url))
    return bool(_HAS_TOKEN.search(target) or _LOGS_OUT.search(_RETURN_ADDRESS.sub("", target)))


def says_log_out(label: str) -> bool:
    return len(label) < 100 and bool(_SAYS_LOG_OUT.fullmatch(label))


def is_tool(url: str) -> bool:
    """Whether it is likely a form or another view of a page. A wiki has ten of those for each page."""
    return bool(_TOOL.search(url, url.index("/", 8)))
