"""Module scripts on disk, where a browser refuses to load them.

Each module gets a twin: a classic script that holds its text. modules.js loads the twins that a page needs,
and gives the browser their text through an import map.
"""

import contextlib
import json
import re
import shutil
import sqlite3
from pathlib import Path
from urllib.parse import quote

from turbohtml import Document, escape

from larbin_py.export.site.bounds import TooLarge
from larbin_py.export.site.files import File, Files
from larbin_py.export.site.links import Links
from larbin_py.web import hrefs
from larbin_py.web.references import finder_for

SCHEMA = "CREATE TABLE modules (id INTEGER PRIMARY KEY, path TEXT UNIQUE);"
_LOADER = "@modules/load.js"  # No host has such a name.
_ROOT = "larbin-copy:/"  # modules.js puts the URL of the copy in its place
# Bundlers write the URL of an image or a font as such a string.
_FILE_NAME = re.compile(r"""(?<=["'`])/[\w/@.%-]+\.\w+(?=["'`])""")


class Modules:
    def __init__(self, db: sqlite3.Connection, files: Files) -> None:
        self._db, self._files = db, files

    def load_in(self, document: Document, page: File, links: Links, imports: list[File]) -> str:
        """Change a page whose links are rewritten. Returns the markup that must come before its scripts."""
        if not (twins := self._twins(imports)):
            return ""
        for script in document.select('script[type=module i][src^="."]'):  # Only an import is mapped.
            script.text = f"import {_as_script(script.attr('src'))}"
            del script.attrs["src"]
        aliases: dict[str, str] = {}
        for script in document.select("script[type=importmap i]"):  # Some browsers heed only the first.
            aliases |= _aliases(script.text)
            script.decompose()
        site = links.to(f"{page.path.partition('/')[0]}/")
        arguments = ", ".join(map(_as_script, (site, aliases, _has_text(document))))
        return (
            f'<script src="{escape(links.to(_LOADER))}"></script>'
            f"<script>larbinModules.load({twins})</script><script>larbinModules.start({arguments})</script>"
        )

    def write_twins(self) -> None:
        """Of the modules that the pages load, and of all that those import."""
        loader, id = self._files.root / _LOADER, 1
        while found := self._db.execute("SELECT path FROM modules WHERE id = ?", (id,)).fetchone():
            if id == 1:
                loader.parent.mkdir(exist_ok=True)
                shutil.copyfile(Path(__file__).with_name("modules.js"), loader)
            module = self._files.at(*found)
            assert module
            with contextlib.suppress(TooLarge):
                loader.with_name(f"{id}.js").write_text(self._twin(module))
            id += 1

    def _twins(self, files: list[File]) -> list[int]:
        """The number of each script's twin, which is then written in its turn."""
        paths = [(file.path,) for file in files if finder_for(file.media_type) is hrefs.in_script]
        self._db.executemany("INSERT OR IGNORE INTO modules (path) VALUES (?)", paths)
        return [
            id for path in paths for (id,) in self._db.execute("SELECT id FROM modules WHERE path = ?", path)
        ]

    def _twin(self, module: File) -> str:
        links = Links(self._files, module, module.url)
        imports: dict[File, None] = {}

        def imported(href: str) -> str | None:
            if not (target := links.target(href)):
                return links.new_href(href)
            imports[target] = None
            return _ROOT + quote(target.path)

        def named(href: re.Match[str]) -> str:
            target = links.target(href[0])
            return _ROOT + quote(target.path) if target and target.media_type != "text/html" else href[0]

        text = _FILE_NAME.sub(named, hrefs.replace(self._files.text(module), hrefs.in_script, imported))
        arguments = ", ".join(map(json.dumps, (quote(module.path), self._twins(list(imports)), text)))
        return f"larbinModules.define({arguments})\n"


def _aliases(import_map: str) -> dict[str, str]:
    try:
        return dict(json.loads(import_map)["imports"])
    except ValueError, TypeError, KeyError, RecursionError:  # A browser ignores it too.
        return {}


def _has_text(document: Document) -> bool:
    """Whether there is anything to read before a script has run, beyond a line such as "Loading"."""
    body = document.find("body")
    notices = sum(len(notice.text) for notice in document.select("noscript"))
    return body is not None and len(body.to_text()) - notices > 100


def _as_script(value: object) -> str:
    return json.dumps(value).replace("<", "\\u003c")
