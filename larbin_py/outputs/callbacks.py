"""The operator's own code, in place of Larbin's recompiled output hooks."""

import importlib
import logging
import runpy
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

from larbin_py.errors import UsageError
from larbin_py.outputs.page import Link, Page, page_of
from larbin_py.outputs.result import Result

log = logging.getLogger(__name__)
Callback = Callable[[Page], object]
Follow = Callable[[Page, list[Link]], Iterable[Link | str] | None]


class Callbacks(NamedTuple):
    loaded: Callback | None
    failure: Callback | None
    follow: Follow | None = None
    every_end: bool = False  # whether `loaded` also gets a success that brought nothing new
    only_output: bool = False  # whether nothing else stores the pages

    def deliver(self, result: Result) -> Result:
        """Hands over a URL's end before it is committed, and so at least once."""
        ok = result.outcome == "success"
        callback = self.loaded if ok else self.failure
        if not callback or (ok and not (result.has_content or self.every_end)):
            return result
        try:
            callback(page_of(result))
        except Exception as error:
            log.exception("the callback failed on %s", result.url)
            if ok:
                result = result._replace(detail=f"the callback raised {error!r}"[:300])
                if self.only_output:  # so that `retry` brings the page again
                    return result._replace(outcome="callbackError", has_content=False)
        return result


def load_callbacks(name: str) -> Callbacks:
    """`name` is a .py file, or a module that is installed or in the working directory."""
    try:
        if name.endswith(".py"):
            names = runpy.run_path(name)
        else:
            sys.path.append("")
            names = vars(importlib.import_module(name))
    except Exception as error:
        raise UsageError(f"callbacks: cannot load {name}: {type(error).__name__}: {error}") from None
    hooks = [names.get(hook) for hook in ("loaded", "failure", "follow")]
    loaded, failure, follow = (hook if callable(hook) else None for hook in hooks)
    if not (loaded or failure or follow):
        raise UsageError(f"callbacks: {name} has none of loaded(page), failure(page) and follow(page, links)")
    return Callbacks(loaded, failure, follow)
