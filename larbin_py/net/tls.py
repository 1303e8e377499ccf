"""Client TLS on memory buffers, so that it does no I/O of its own."""

import ssl
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from larbin_py.net.failure import Failure

_UNKNOWN_ISSUER_CODES = {2, 19, 20, 21}
_WEAK_CERTIFICATE_CODES = {66, 67, 68}  # a small key, or an outdated digest
_LEGACY_REASONS = {
    "UNSAFE_LEGACY_RENEGOTIATION_DISABLED",
    "DH_KEY_TOO_SMALL",
    "UNSUPPORTED_PROTOCOL",
    "TLSV1_ALERT_PROTOCOL_VERSION",
    "WRONG_SIGNATURE_TYPE",
}
# What a server says to a hello that offers no cipher of its own.
_NO_CIPHER_REASONS = {
    "SSLV3_ALERT_HANDSHAKE_FAILURE",
    "SSL/TLS_ALERT_HANDSHAKE_FAILURE",
    "TLSV1_ALERT_INSUFFICIENT_SECURITY",
}
_MAX_SESSIONS = _MAX_INCOMPLETE_PEERS = 2000
_MAX_CONTEXTS = 16


class Issuer(NamedTuple):
    """An authority's certificate that was fetched. It may link a chain, but is never trusted for itself."""

    der: bytes
    next_url: str  # where its own issuer's is, or ""


class MissingIssuer(Failure):
    def __init__(self, detail: str, url: str) -> None:
        super().__init__("tlsUnknownIssuer", detail)
        self.url = url


def issuer_in(body: bytes) -> Issuer | None:
    """DER or PEM. OpenSSL writes it out again, so that nothing else in the body is ever loaded."""
    scratch = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        scratch.load_verify_locations(cadata=body.decode("ascii") if body.isascii() else body)
        return Issuer(scratch.get_ca_certs(binary_form=True)[0], _issuer_url(scratch.get_ca_certs()[0]))
    except ValueError, IndexError, ssl.SSLError:
        return None


def _issuer_url(certificate: dict[str, Any]) -> str:
    return next((url for url in certificate.get("caIssuers", ()) if url.startswith("http:")), "")


class TlsConfig:
    """What all connections share: whom we trust, and the sessions that can be resumed."""

    def __init__(self, *, verify: bool = True, legacy: bool = False, ca_files: Sequence[Path] = ()) -> None:
        self.verify, self.legacy, self._ca_files = verify, legacy, ca_files
        self._sessions: dict[tuple[str, int], ssl.SSLSession] = {}
        self.handshakes = self.resumed = 0
        self.issuers: dict[tuple[str, int], tuple[Issuer, ...]] = {}  # those that each peer leaves out
        # Each set has a context of its own, so that no site's certificates get in the way of another's.
        self.context_with = lru_cache(_MAX_CONTEXTS)(self._new_context)

    @cached_property
    def context(self) -> ssl.SSLContext:
        """Made on first use, because loading the system's certificates is slow."""
        return self._new_context(())

    def _new_context(self, issuers: tuple[Issuer, ...]) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["http/1.1"])
        if self.verify:
            context.load_default_certs()
            for file in self._ca_files:
                context.load_verify_locations(file)
                context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate needs no root
            for issuer in issuers:
                context.load_verify_locations(cadata=issuer.der)
                context.verify_flags &= ~ssl.VERIFY_X509_PARTIAL_CHAIN
        else:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self.legacy:
            context.options |= ssl.OP_LEGACY_SERVER_CONNECT
            context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
            context.set_ciphers("DEFAULT:@SECLEVEL=0")
        else:  # Debian's Python sets no minimum, and an old server then fails with no reason given.
            context.minimum_version = max(context.minimum_version, ssl.TLSVersion.TLSv1_2)
        return context

    def keep_issuers(self, peer: tuple[str, int], issuers: tuple[Issuer, ...]) -> None:
        if len(self.issuers) >= _MAX_INCOMPLETE_PEERS:
            del self.issuers[next(iter(self.issuers))]
        self.issuers[peer] = issuers

    def take_session(self, peer: tuple[str, int]) -> ssl.SSLSession | None:
        return self._sessions.pop(peer, None)

    def keep_session(self, peer: tuple[str, int], session: ssl.SSLSession) -> None:
        if len(self._sessions) >= _MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[peer] = session


class Tls:
    __slots__ = (
        "_config",
        "_has_read",
        "_in_record",
        "_incoming",
        "_issuers",
        "_peer",
        "_ssl",
        "ended",
        "failure",
        "outgoing",
    )

    def __init__(self, config: TlsConfig, host: str, port: int) -> None:
        self._config, self._peer = config, (host, port)
        self._incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.ended = self._has_read = self._in_record = False
        self.failure: Failure | None = None  # why it ended, unless the peer closed it properly
        self._issuers = config.issuers.get(self._peer, ())
        context = config.context_with(self._issuers) if self._issuers else config.context
        session = None if self._issuers else config.take_session(self._peer)
        try:
            # The ssl module checks an IP literal against the certificate, but sends no SNI for it.
            self._ssl = context.wrap_bio(self._incoming, self.outgoing, server_hostname=host, session=session)
        except (ValueError, ssl.SSLError) as error:
            raise Failure("tlsError", f"not a name that TLS can check: {error}") from None

    def shake_hands(self, data: bytes) -> bool:
        """Go on with the handshake, and say whether it is done."""
        self._incoming.write(data)
        try:
            self._ssl.do_handshake()
        except ssl.SSLWantReadError:
            return False
        except ssl.SSLError as error:
            raise self._handshake_failure(error) from None
        if self._issuers and self._rests_on_fetched():
            raise Failure("tlsUnknownIssuer", "its chain ends in a root that is not trusted")
        self._config.handshakes += 1
        self._config.resumed += self._ssl.session_reused
        return True

    def _rests_on_fetched(self) -> bool:
        """OpenSSL takes any self-signed certificate that it is given for a root."""
        root = self._ssl.get_verified_chain()[-1]
        return any(root == issuer.der for issuer in self._issuers)

    def _handshake_failure(self, error: ssl.SSLError) -> Failure:
        reason, detail = getattr(error, "reason", None), _describe(error)
        outdated = reason in _LEGACY_REASONS
        if isinstance(error, ssl.SSLCertVerificationError):
            if error.verify_code in _UNKNOWN_ISSUER_CODES:
                # The public method gives bare DER, and only this one gives the fields.
                sent = self._ssl._sslobj.get_unverified_chain()  # type: ignore[attr-defined]
                return MissingIssuer(error.verify_message, _issuer_url(sent[-1].get_info()) if sent else "")
            outdated, detail = error.verify_code in _WEAK_CERTIFICATE_CODES, error.verify_message
        elif reason in _NO_CIPHER_REASONS and not self._ssl.cipher():
            outdated, detail = (
                True,
                "the server takes none of our ciphers, or has no certificate for this name",
            )
        return Failure("tlsLegacy" if outdated and not self._config.legacy else "tlsError", detail)

    def encrypt(self, data: bytes) -> bytes:
        try:
            self._ssl.write(data)
        except ssl.SSLError as error:
            raise Failure("tlsError", _describe(error)) from None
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
                self._has_read, self._in_record = True, False
        except ssl.SSLWantReadError:
            self._in_record = self._has_read  # before any data, what was read is a session ticket
        except ssl.SSLError as error:
            self.ended, self.failure = True, Failure("earlyStop", f"TLS broke off: {_describe(error)}")
        return b"".join(records)

    def failure_at_close(self) -> Failure | None:
        """Many servers close with no close_notify, so only a close within a record shows a loss."""
        return Failure("earlyStop", "closed within a TLS record") if self._in_record else None

    def keep_session(self) -> None:
        if not self._issuers and (session := self._ssl.session):
            self._config.keep_session(self._peer, session)


def _describe(error: ssl.SSLError) -> str:
    return (getattr(error, "reason", None) or "protocol error").lower().replace("_", " ")
