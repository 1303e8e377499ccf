"""Readers for the outputs that take a body unpacked."""

from larbin_py.chores import in_slices
from larbin_py.outputs.layouts import specific_extension
from larbin_py.readers.reader import Document, Findings


class WholeBody:
    """Puts the body in memory, for a program to be given."""

    def accepts(self, document: Document) -> bool:
        return document.wanted and not document.body

    def read(self, document: Document) -> Findings:
        pieces: list[bytes] = []
        yield from in_slices(pieces.append, document.pieces())
        document.body = b"".join(pieces)


class DecodeLimit:
    """Where a body is kept unpacked, one that is past maxDecodedSize is not kept whole."""

    def accepts(self, document: Document) -> bool:
        return document.over_limit and document.outcome == "success"

    def read(self, document: Document) -> Findings:
        document.end_as("truncated", "it unpacks to more than maxDecodedSize")
        return iter(())


class SpecificTypes:
    """With specificSearch, other pages are read for their links and not stored."""

    def accepts(self, document: Document) -> bool:
        return document.outcome == "success"

    def read(self, document: Document) -> Findings:
        document.wanted = bool(specific_extension(document.settings, document.reply.media_type))
        return iter(())
