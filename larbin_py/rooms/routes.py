"""From a host's name to where a connection may go."""

from collections.abc import Callable

from larbin_py.frontier.block_list import BlockList
from larbin_py.net.dialer import Dialer, Endpoint
from larbin_py.net.guard import Guard
from larbin_py.net.resolver import Answer, Resolver, is_address


class Routes:
    def __init__(
        self,
        resolver: Resolver,
        dialer: Callable[[], Dialer],
        guard: Callable[[], Guard],
        block_list: Callable[[], BlockList],
    ) -> None:
        """The last three are asked for each time, since a reload replaces them."""
        self._resolver, self.dialer, self._guard, self._block_list = resolver, dialer, guard, block_list
        self._failures: dict[str, int] = {}

    def find(self, host: str, port: int, secure: bool, done: Callable[[Endpoint | str], None]) -> None:
        """Calls `done` with an endpoint that the guard and the block list admit, or with why not."""
        proxy = self.dialer().proxy

        def resolved(answer: Answer) -> None:
            if not answer.addresses:
                done(f"{proxy.host if proxy else host}: {answer.error}")
            elif self.dialer().proxy != proxy:
                self.find(host, port, secure, done)
            else:
                start = self._failures.get(host, 0) % len(answer.addresses)
                addresses = answer.addresses[start:] + answer.addresses[:start]
                # A proxy resolves names itself, so then only the name can be judged.
                objections = [self._objection(host, host if proxy else address) for address in addresses]
                if all(objections):
                    done(objections[0])
                else:
                    done(Endpoint(host, port, secure, addresses[objections.index("")]))

        if objection := self._objection(host, host):
            done(objection)
        else:
            self._resolver.resolve(proxy.host if proxy else host, resolved)

    def unreachable(self, host: str) -> None:
        """Try its next address next time."""
        self._failures[host] = self._failures.pop(host, 0) + 1
        if len(self._failures) > 1000:
            del self._failures[next(iter(self._failures))]

    def _objection(self, host: str, target: str) -> str:
        if entry := self._block_list().rule_for(target):
            return f"{entry} is on the block list"
        address = "127.0.0.1" if f".{target}".endswith(".localhost") else target
        guard = self._guard()
        return guard.advice(address) if is_address(address) and not guard.admits(host, address) else ""
