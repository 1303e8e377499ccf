"""Which redirects a job follows."""

from larbin_py.frontier.entry import Entry
from larbin_py.frontier.ledger import keys_of
from larbin_py.net.failure import Failure
from larbin_py.scope.scope import Scope
from larbin_py.web.traps import without_session
from larbin_py.web.urls import host_of

REDIRECT_STATUSES = frozenset({300, 301, 302, 303, 307, 308})


def is_loop(entry: Entry, target: str, max_redirects: int) -> bool:
    visited = (*entry.chain, entry.target)
    # A cookie gate sends us back to where we came from, and then lets us in.
    # If the gate is on another host, a request beside this one may have been given the cookies.
    may_let_in = entry.cookies_changed or (
        host_of(target) != host_of(entry.target) and visited.count(target) == 1
    )
    return len(visited) > max_redirects or (target in visited and not may_let_in)


class Redirects:
    """Follows a redirect as it would a link: within the scope, and not to a URL that is known."""

    def refusal(self, entry: Entry, target: str, scope: Scope) -> Failure | None:
        return scope.redirect_refusal(entry, target)

    def even_if_known(self, entry: Entry, target: str) -> bool:
        """A target may be known through this very entry: with a session id, or as a bare name's HTTPS."""
        *earlier, key = keys_of([without_session(url) for url in (*entry.chain, entry.target, target)])
        return key in earlier or target == entry.url


class EveryRedirect(Redirects):
    """For jobs in which each URL is owed its content, wherever that is."""

    def refusal(self, entry: Entry, target: str, scope: Scope) -> Failure | None:
        return None

    def even_if_known(self, entry: Entry, target: str) -> bool:
        return True
