"""larbin-py: a fast, polite web crawler that loses nothing when killed."""

from larbin_py.errors import LarbinError
from larbin_py.version import __version__ as __version__
lazy from larbin_py.api import Link, Page, Pages, crawl, fetch, run

__all__ = ["LarbinError", "Link", "Page", "Pages", "crawl", "fetch", "run"]
