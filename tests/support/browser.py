"""For tests of rendering: pages that scripts fill in, and a look at the browser's processes."""

import contextlib
import json
import os
from pathlib import Path

from tests.support.web import reply

# Scripts write their words in pieces, so that only running them can put a word in the document.
HELPERS = """
const say = (...parts) => document.body.append(Object.assign(document.createElement("p"), {textContent: parts.join("")}));
const link = (href) => { const a = document.createElement("a"); a.setAttribute("href", href); a.append("on"); document.body.append(a); };
"""


def shell(code, head="", **headers):
    return reply(f"<!doctype html><title>t</title>{head}<body><script>{HELPERS}{code}</script>", **headers)


def script(code, **headers):
    return reply(code, content_type="text/javascript", **headers)


def data(value, **headers):
    return reply(json.dumps(value), content_type="application/json", **headers)


def texts(larbin):
    """Of each exported page, by its URL."""
    rows = map(json.loads, larbin("export", "-f", "jsonl").stdout.splitlines())
    return {row["url"]: row["text"] for row in rows}


def browser_processes(temporary):
    """The command line of each process of a browser whose profile lies in the folder, by its id."""
    groups = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if command := (process / "cmdline").read_text():
                groups.setdefault(os.getpgid(int(process.name)), {})[int(process.name)] = command
    ours = [group for group in groups.values() if f"{temporary}/larbin-browser-" in "".join(group.values())]
    return {id: command for group in ours for id, command in group.items()}
