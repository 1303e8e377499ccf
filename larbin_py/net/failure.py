"""Why a connection or an exchange ended badly."""

from larbin_py.outcomes import Outcome


class Failure(Exception):
    def __init__(self, outcome: Outcome, detail: str, errno: int | None = None) -> None:
        super().__init__(detail)
        self.outcome: Outcome = outcome
        self.detail = detail
        self.errno = errno

    @classmethod
    def from_os(cls, outcome: Outcome, error: OSError) -> Failure:
        return cls(outcome, (error.strerror or str(error)).lower(), error.errno)
