"""Pages as files under HOST/PATH."""

import itertools
import os
from pathlib import Path

from larbin_py.export.formats import Format
from larbin_py.export.page import Page
from larbin_py.export.rows import Row
from larbin_py.state.placing import place, placed_at
from larbin_py.web.file_names import tree_path, with_suffix

_KNOWN_FOLDERS = 10_000


class Tree(Format):
    """`spool` is on the file system of `root`, so a file appears whole or not at all."""

    def __init__(self, root: Path, spool: Path) -> None:
        self._root, self._spool, self._staged = root, spool, spool / "page"
        self._folders: set[str] = set()

    def write(self, row: Row, page: Page | None) -> None:
        assert page
        with page.pieces(self._spool) as content, open(self._staged, "wb") as file:
            file.writelines(content)
        os.utime(self._staged, (row.content_time, row.content_time))
        name = wanted = tree_path(page.url)
        for count in itertools.count(1):
            if (
                not os.path.lexists(path := os.path.join(self._root, name))
                or not placed_at(Path(path)).exists()
            ):
                break
            name = with_suffix(wanted, f".{count}")
        self.renamed += name != wanted
        if len(self._folders) > _KNOWN_FOLDERS:
            self._folders.clear()
        place(self._staged, self._root, name, replace=False, folders=self._folders)
