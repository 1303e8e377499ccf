"""Gives a finished file its name, losing nothing that is in the way and following no link."""

import itertools
import os
import shutil
import stat
from pathlib import Path

from larbin_py.web.file_names import with_suffix

# What a file is called when a folder has its name, whichever of the two came first.
FILE_SUFFIX = "~file"


def place(source: str | Path, root: str | Path, name: str, *, replace: bool, folders: set[str]) -> str:
    """Move a file to `name` under `root`, and return its path. `folders` are those known to exist."""
    folder, _, leaf = name.rpartition("/")
    path = f"{make_folders(root, folder, folders)}/{leaf}"
    mode = _mode(path)
    if stat.S_ISDIR(mode):
        path = with_suffix(path, FILE_SUFFIX)
        mode = _mode(path)
    if mode and not replace:
        _set_aside(path)
    shutil.move(source, path)
    return path


def make_folders(root: str | Path, name: str, known: set[str]) -> str:
    if (path := f"{root}/{name}".removesuffix("/")) in known:
        return path
    if not name:
        os.makedirs(root, exist_ok=True)
    else:
        make_folders(root, name.rpartition("/")[0], known)
        mode = _mode(path)
        if stat.S_ISREG(mode) and not _mode(as_file := with_suffix(path, FILE_SUFFIX)):
            os.rename(path, as_file)
        elif mode and not stat.S_ISDIR(mode):
            _set_aside(path)
        if not stat.S_ISDIR(mode):
            os.mkdir(path)
    known.add(path)
    return path


def placed_at(path: Path) -> Path:
    """Where the file that was given this path is now."""
    return Path(with_suffix(str(path), FILE_SUFFIX)) if path.is_dir() else path


def _set_aside(path: str) -> None:
    """Under a numbered backup name, as `cp --backup` makes them."""
    os.rename(path, next(name for n in itertools.count(1) if not _mode(name := with_suffix(path, f".~{n}~"))))


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0
