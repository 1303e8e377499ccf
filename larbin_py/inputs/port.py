"""The server behind `inputPort`."""

from larbin_py.inputs.feeder import Feeder
from larbin_py.inputs.larbin_protocol import GREETING, FeedSession
from larbin_py.net.failure import Failure
from larbin_py.net.listener import Client
from larbin_py.net.poller import Poller

NAME = "inputPort"
_PIECE = 8192
_MAX_BACKLOG = 32


class FeedClient(Client):
    def __init__(self, poller: Poller, feeder: Feeder, *, tagged: bool) -> None:
        self._poller, self._feeder = poller, feeder
        self._session = FeedSession(tagged)
        self._has_sent = self._ended = False

    def on_open(self) -> None:
        self.stream.send(GREETING)

    def busy(self) -> bool:
        return self._has_sent

    def on_data(self, data: bytes) -> None:
        self._has_sent = True
        for at in range(0, len(data) or 1, _PIECE):
            batch, answer, end = self._session.receive(data[at : at + _PIECE])
            if batch.seeds or batch.rejected:
                self._feeder.push(NAME, batch)
            self.stream.send(answer)
            if end:
                self._ended = True
                self.stream.finish()
                return
        self._keep_pace()

    def _keep_pace(self) -> None:
        if self._feeder.backlog > _MAX_BACKLOG and not self.stream.closed:
            self.stream.hold()
            self._poller.after(0.02, self._keep_pace)
        else:
            self.stream.resume()

    def on_close(self, failure: Failure | None) -> None:
        if not self._ended:
            self.on_data(b"")
