"""Larbin's inputPort protocol, with no I/O: a line of options, then a URL on each line."""

import codecs
import re

from larbin_py.inputs.fields import MAX_NUMBER, MAX_TAG_LENGTH, parse_seed, rejection
from larbin_py.inputs.seed import Batch, Seed
from larbin_py.web.textstream import MAX_LINE_LENGTH, LineSplitter

GREETING = (
    b"Welcome to larbin input system !\n"
    b"Start with a line of options, such as priority:0 depth:5 test:1\n"
    b"Then send one http or https URL on each line\n"
    b"\n"
)

_BAD_OPTIONS = b"Incorrect input\n"
_TOO_LONG = b"Url submitted too long\n"
_BYE = b"Bye bye...\n"
_NUMBER = r"\s*+([+-]?[0-9]{1,100}+)"
_OPTIONS = re.compile(rf"priority:{_NUMBER}\s*+depth:{_NUMBER}\s*+test:{_NUMBER}")
_TAGGED = re.compile(rf"([0-9]{{1,{MAX_TAG_LENGTH}}}+)[^0-9](.*)")


class FeedSession:
    """One connection, after the greeting. With `tagged`, each URL follows a number and one separator."""

    def __init__(self, tagged: bool) -> None:
        self._tagged = tagged
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._splitter = LineSplitter()
        self._line = 0
        self._priority = self._depth = 0
        self._again = False

    def receive(self, data: bytes) -> tuple[Batch, bytes, bool]:
        """The URLs, the bytes to send, and whether to close after them. b"" is the end of input.

        All the data is read at once, so 8 KiB at a time keeps even a flood of bad lines within a turn.
        """
        batch = Batch()
        for line in self._splitter.split(self._decoder.decode(data, not data)):
            self._line += 1
            if len(line) > MAX_LINE_LENGTH:
                return _refuse(batch, self._line, line, "the line is too long", _TOO_LONG)
            if self._line == 1:
                if not self._take_options(line):
                    return _refuse(batch, 1, line, "expected priority:P depth:D test:T", _BAD_OPTIONS)
            elif line.strip():
                try:
                    batch.seeds.append(self._seed(line))
                except ValueError as error:
                    batch.rejected.append(rejection(self._line, line, error))
        rest = self._splitter.partial
        if len(rest) > MAX_LINE_LENGTH:
            return _refuse(batch, self._line + 1, rest, "the line is too long", _TOO_LONG)
        if data:
            return batch, b"", False
        if rest.strip():  # a feeder that was killed may leave half a URL
            batch.rejected.append(rejection(self._line + 1, rest, "the connection ended within the line"))
        return batch, _BYE, True

    def _take_options(self, line: str) -> bool:
        if not (options := _OPTIONS.match(line)):
            return False
        priority, depth, test = map(int, options.groups())
        self._priority = min(abs(priority), MAX_NUMBER)
        self._depth = min(max(depth, 0), MAX_NUMBER)
        self._again = test == 0
        return True

    def _seed(self, line: str) -> Seed:
        tag = None
        if self._tagged:
            if not (tagged := _TAGGED.fullmatch(line)):
                raise ValueError("expected a number, one separator and the URL")
            tag, line = tagged.groups()
        seed = parse_seed(line)
        return Seed(seed.url, seed.given, self._priority, self._depth, tag, False, seed.login, self._again)


def _refuse(batch: Batch, line: int, text: str, reason: str, reply: bytes) -> tuple[Batch, bytes, bool]:
    batch.rejected.append(rejection(line, text, reason))
    return batch, reply + _BYE, True
