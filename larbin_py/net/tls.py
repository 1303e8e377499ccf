"""Client TLS on memory buffers, so that it does no I/O of its own."""

import ssl
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from larbin_py.net.failure import Failure

_LEGACY_SERVER_CONNECT = 0x4  # Python 3.11 has no name for it
_UNKNOWN_ISSUER_CODES = {2, 19, 20, 21}
_LEGACY_REASONS = {
    "UNSAFE_LEGACY_RENEGOTIATION_DISABLED",
    "DH_KEY_TOO_SMALL",
    "UNSUPPORTED_PROTOCOL",
    "TLSV1_ALERT_PROTOCOL_VERSION",
    "WRONG_SIGNATURE_TYPE",
}
_MAX_SESSIONS = 2000


class TlsConfig:
    """What all connections share: whom we trust, and the sessions that can be resumed."""

    def __init__(self, *, verify: bool = True, legacy: bool = False, ca_files: Sequence[Path] = ()) -> None:
        self.verify, self._legacy, self._ca_files = verify, legacy, ca_files
        self._sessions: dict[tuple[str, int], ssl.SSLSession] = {}
        self.handshakes = self.resumed = 0

    @cached_property
    def context(self) -> ssl.SSLContext:
        """Made on first use, because loading the system's certificates is slow."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["http/1.1"])
        if self.verify:
            context.load_default_certs()
            for file in self._ca_files:
                context.load_verify_locations(file)
        else:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self._legacy:
            context.options |= _LEGACY_SERVER_CONNECT
            context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
            context.set_ciphers("DEFAULT:@SECLEVEL=0")
        return context

    def take_session(self, peer: tuple[str, int]) -> ssl.SSLSession | None:
        return self._sessions.pop(peer, None)

    def keep_session(self, peer: tuple[str, int], session: ssl.SSLSession) -> None:
        if len(self._sessions) >= _MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[peer] = session


class Tls:
    __slots__ = ("_config", "_incoming", "_peer", "_ssl", "ended", "outgoing")

    def __init__(self, config: TlsConfig, host: str, port: int) -> None:
        self._config, self._peer = config, (host, port)
        self._incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.ended = False
        try:
            # The ssl module checks an IP literal against the certificate, but sends no SNI for it.
            self._ssl = config.context.wrap_bio(
                self._incoming, self.outgoing, server_hostname=host, session=config.take_session(self._peer)
            )
        except (ValueError, ssl.SSLError) as error:
            raise Failure("tlsError", f"not a name that TLS can check: {error}") from None

    def shake_hands(self, data: bytes) -> bool:
        """Go on with the handshake, and say whether it is done."""
        self._incoming.write(data)
        try:
            self._ssl.do_handshake()
        except ssl.SSLWantReadError:
            return False
        except ssl.SSLCertVerificationError as error:
            unknown = error.verify_code in _UNKNOWN_ISSUER_CODES
            raise Failure("tlsUnknownIssuer" if unknown else "tlsError", error.verify_message) from None
        except ssl.SSLError as error:
            raise _failure(error) from None
        self._config.handshakes += 1
        self._config.resumed += self._ssl.session_reused
        return True

    def encrypt(self, data: bytes) -> bytes:
        try:
            self._ssl.write(data)
        except ssl.SSLError as error:
            raise _failure(error) from None
        return self.outgoing.read()

    def decrypt(self, data: bytes) -> bytes:
        incoming, read = self._incoming, self._ssl.read
        incoming.write(data)
        records = []
        try:
            # A read takes one whole record, of 16 KiB at most, and no byte of the next.
            while incoming.pending:
                if not (record := read(16384)):
                    self.ended = True
                    break
                records.append(record)
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError:
            self.ended = True  # HTTP framing decides whether what came before is whole
        return b"".join(records)

    def keep_session(self) -> None:
        if session := self._ssl.session:
            self._config.keep_session(self._peer, session)


def _failure(error: ssl.SSLError) -> Failure:
    reason = getattr(error, "reason", None) or "handshake failed"
    return Failure("tlsLegacy" if reason in _LEGACY_REASONS else "tlsError", reason.lower().replace("_", " "))
