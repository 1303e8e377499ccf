"""Gives a finished file its name, losing nothing that is in the way and following no link."""

import errno
import itertools
import logging
import os
import shutil
import stat
from pathlib import Path

from larbin_py.web.file_names import portable_name, with_suffix

log = logging.getLogger(__name__)
# What a file is called when a folder has its name, whichever of the two came first.
FILE_SUFFIX = "~file"
# How a file system says that it cannot hold a name: too long, a character that it lacks, or a full folder.
NAME_ERRORS = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ, errno.EMLINK)


def place(source: str | Path, root: str | Path, name: str, *, replace: bool, folders: set[str]) -> str:
    """Move a file to `name` under `root`, and return its path. `folders` are those known to exist."""
    try:
        return _place(source, root, name, replace, folders)
    except OSError as error:
        if error.errno not in NAME_ERRORS:
            raise
        # The move is committed, so a name that can never work would otherwise fail at every restart.
        path = _place(source, root, portable_name(name), replace, folders)
        log.warning("the file system refuses the name %r, so the file is %s", name[:300], path)
        return path


def _place(source: str | Path, root: str | Path, name: str, replace: bool, folders: set[str]) -> str:
    folder, _, leaf = name.rpartition("/")
    path = f"{make_folders(root, folder, folders)}/{leaf}"
    while stat.S_ISDIR(mode := _mode(path)):
        path = with_suffix(path, FILE_SUFFIX)
    if mode and not replace:
        _set_aside(path)
    shutil.move(source, path)
    return path


def make_folders(root: str | Path, name: str, known: set[str]) -> str:
    if (path := f"{root}/{name}".removesuffix("/")) in known:
        return path
    if (path := str(root)) not in known:
        os.makedirs(root, exist_ok=True)
        known.add(path)
    for part in filter(None, name.split("/")):
        if (path := f"{path}/{part}") not in known:
            _make_folder(path)
            known.add(path)
    return path


def _make_folder(path: str) -> None:
    if stat.S_ISDIR(mode := _mode(path)):
        return
    if stat.S_ISREG(mode) and not _mode(as_file := _past_folders(with_suffix(path, FILE_SUFFIX))):
        os.rename(path, as_file)
    elif mode:
        _set_aside(path)
    os.mkdir(path)


def placed_at(path: Path) -> Path:
    """Where the file that was given this path is now."""
    return Path(_past_folders(str(path)))


def _past_folders(path: str) -> str:
    while os.path.isdir(path) and not os.path.islink(path):
        path = with_suffix(path, FILE_SUFFIX)
    return path


def _set_aside(path: str) -> None:
    """Under a numbered backup name, as `cp --backup` makes them."""
    os.rename(path, next(name for n in itertools.count(1) if not _mode(name := with_suffix(path, f".~{n}~"))))


def _mode(path: str) -> int:
    try:
        return os.lstat(path).st_mode
    except FileNotFoundError, NotADirectoryError:
        return 0
