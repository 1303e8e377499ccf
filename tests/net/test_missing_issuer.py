"""A server that sends its own certificate alone, which names the URL of its issuer's."""

import datetime
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.web import page, redirect, reply

PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER


class Certificate:
    def __init__(self, name, issuer=None, issuer_url=None):
        """A name with a dot is a server's. With no issuer it signs itself."""
        self.key, issuer, now = (
            ec.generate_private_key(ec.SECP256R1()),
            issuer or self,
            datetime.datetime.now(),
        )
        self.name, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(2)
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.key.public_key(), 1, now - day, now + day
        )
        builder = builder.add_extension(x509.BasicConstraints("." not in name, None), True)
        if "." in name:
            builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
        if issuer_url:
            place = x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier(issuer_url))
            builder = builder.add_extension(x509.AuthorityInformationAccess([place]), False)
        self.bytes = builder.sign(issuer.key, hashes.SHA256()).public_bytes

    def alone(self, file):
        key = self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        file.write_bytes(key + self.bytes(PEM))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        return context


def test_a_fetched_issuer_links_a_chain_but_never_ends_one(larbin, web, serve, tmp_path):
    guarded = serve(address="127.0.0.2")
    root, rogue = Certificate("root"), Certificate("rogue")
    upper = Certificate("upper", root)
    lower = Certificate("lower", upper, web.url("/upper"))
    stray = Certificate("stray", rogue, web.url("/rogue"))
    published = {"/upper": upper.bytes(DER), "/lower": lower.bytes(PEM), "/stray": stray.bytes(DER)}
    published |= {"/rogue": rogue.bytes(DER), "/both": stray.bytes(DER) + rogue.bytes(DER), "/junk": b"\xff"}
    web.routes = guarded.routes = {path: reply(body) for path, body in published.items()}
    web.routes["/moved"] = redirect("/upper")
    web.routes["/to-guarded"] = redirect(guarded.url("/upper"))
    cases = {
        "one.good": (upper, web.url("/upper")),
        "two.good": (lower, web.url("/lower")),
        "moved.good": (upper, web.url("/moved", "ca.test")),
        "root.bad": (rogue, web.url("/rogue")),
        "chain.bad": (stray, web.url("/stray")),
        "both.bad": (stray, web.url("/both")),
        "junk.bad": (upper, web.url("/junk")),
        "gone.bad": (upper, web.url("/gone")),
        "guarded.bad": (upper, guarded.url("/upper")),
        "sent-on.bad": (upper, web.url("/to-guarded")),
    }
    urls = {}
    for name, (issuer, url) in cases.items():
        tls = Certificate(f"{name}.test", issuer, url).alone(tmp_path / "server.pem")
        urls[name] = serve(default=page(), tls=tls).url(host=f"{name}.test")
    (tmp_path / "root.pem").write_bytes(root.bytes(PEM))
    # With caFile, OpenSSL would take any certificate that it is given for the end of a chain.
    log = larbin.crawl_all(
        "#guarded",
        f"allowAddresses 127.0.0.1 end caFile {tmp_path / 'root.pem'}",
        *(f"startUrl {url}" for url in urls.values()),
    )
    assert {name: log[url]["outcome"] for name, url in urls.items()} == {
        name: "success" if name.endswith("good") else "tlsUnknownIssuer" for name in cases
    }
    assert "not a public address" in log[urls["guarded.bad"]]["detail"]
    assert not guarded.requests
