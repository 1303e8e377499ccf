"""larbin-py: a fast, polite web crawler that loses nothing when killed."""

from importlib import import_module
from typing import TYPE_CHECKING

from larbin_py.errors import LarbinError
from larbin_py.version import __version__ as __version__

if TYPE_CHECKING:
    from larbin_py.api import Link, Page, Pages, crawl, fetch, run

__all__ = ["LarbinError", "Link", "Page", "Pages", "crawl", "fetch", "run"]


def __getattr__(name: str) -> object:
    """The engine is imported on first use, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'larbin_py' has no attribute {name!r}")
    return getattr(import_module("larbin_py.api"), name)
