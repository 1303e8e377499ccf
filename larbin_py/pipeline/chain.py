"""The parts that a job puts together for the pipeline."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from larbin_py.fetcher.messages import Field
from larbin_py.frontier.entry import Entry
from larbin_py.outputs.callbacks import Callbacks
from larbin_py.outputs.result import Output
from larbin_py.pipeline.redirects import Redirects
from larbin_py.readers.reader import Document, Reader


class Transfer(Protocol):
    """What is asked of a server, and how much of its answer is received."""

    def fields(self, entry: Entry) -> list[Field]:
        """Headers for the request."""

    def on_head(self, document: Document) -> None:
        """A successful reply has begun. This may turn it down, set its limit, or give it another body."""

    def must_repeat(self, document: Document) -> bool:
        """Whether a reply that would otherwise be taken calls for another try."""


class Chain(NamedTuple):
    transfer: Transfer
    readers: Sequence[Reader]
    redirects: Redirects
    callbacks: Sequence[Callbacks]  # the operator's code, which has the last word
    outputs: Sequence[Output]
    scope_readers: Sequence[Reader] = ()  # They go before the others, and tell the scope what they learn.
