"""The pages of a job, for `for` and for `async for`."""

import threading
from collections.abc import AsyncGenerator, Generator
from typing import Any
lazy import asyncio
lazy from concurrent.futures import ThreadPoolExecutor

from larbin_py.outputs.page import Page

Turns = Generator[Page | None]  # gives None after each turn of the loop


class Pages(Generator[Page]):
    """The job makes progress only while its next page is being waited for."""

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._async_pages: AsyncGenerator[Page] | None = None

    def send(self, value: None) -> Page:
        return next(filter(None, self._turns))

    def throw(self, *error: Any) -> Page:
        return self._turns.throw(*error) or next(self)

    def __aiter__(self) -> AsyncGenerator[Page]:
        if not self._async_pages:
            self._async_pages = _in_a_thread(self._turns)
        return self._async_pages

    async def aclose(self) -> None:
        """Returns once the job has let go of its folder."""
        await aiter(self).aclose()


async def _in_a_thread(turns: Turns) -> AsyncGenerator[Page]:
    """The whole engine runs in one thread of its own, so the caller's event loop never waits for it."""
    left, thread = threading.Event(), ThreadPoolExecutor(1, "larbin")

    def next_page() -> Page | None:
        return next((page for page in turns if page or left.is_set()), None)

    try:
        while page := await asyncio.wrap_future(thread.submit(next_page)):
            yield page
    finally:
        left.set()
        closing = thread.submit(turns.close)
        thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closing))
