"""Work that runs on the engine's loop, beside a job or with none."""

from collections.abc import Iterable
from typing import Any

from larbin_py.conf.settings import Settings
from larbin_py.engine.core import Global


class Service:
    def typed_hosts(self, settings: Settings) -> Iterable[str]:
        """The hosts that the address guard lets through."""
        return ()

    def start(self, g: Global) -> None:
        pass

    def stop(self) -> None:
        pass

    def figures(self) -> dict[str, Any]:
        """What it adds to the status."""
        return {}
