"""Settings written back as conf text, with secrets masked."""

import re

from larbin_py.conf.key import Key
from larbin_py.conf.settings import KEYS, Inert, Settings
from larbin_py.conf.values import NO_LIMIT, Secret
from larbin_py.net.proxy import Proxy
from larbin_py.web.urls import without_login


def conf_lines(settings: Settings) -> list[str]:
    lines = []
    for attribute, key in KEYS.items():
        value = getattr(settings, attribute)
        if attribute in vars(Inert):
            lines += [f"# {key.name}: {key.meaning}"] * (attribute in settings.chosen)
        elif key.shape == "repeated":
            lines += [f"{key.name} {_words(item)}" for item in value]
        elif text := value_text(key, value):
            lines.append(f"{key.name} {text}")
    return lines


def value_text(key: Key, value: object) -> str:
    """Empty for a value that is not set."""
    if value in (None, "", []):
        return ""
    return _words(value) + "".join(re.findall(r" end\b", key.form))


def _words(value: object) -> str:
    match value:
        case Secret():
            return "***"
        case Proxy():
            return str(value)
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:f}".rstrip("0").rstrip(".")
        case list() | tuple():
            return " ".join(map(_words, value))
    text = "none" if value == NO_LIMIT else str(value)
    text = without_login(text) if "://" in text else text
    return f'"{text}"' if re.search(r"[\s#]", text) else text
