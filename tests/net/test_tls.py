"""What TLS costs, and what its failures are called."""

import os
import socket
import ssl
import subprocess
import sys

import pytest
import trustme

from tests.support.web import CLOSE, page, reply, server_tls

# In a process of its own, where no memory that other tests freed can hide a leak.
CONNECT_MANY_TIMES = """
import mmap, pathlib, ssl, sys
from larbin_py.net.tls import Tls, TlsConfig

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1])
config = TlsConfig(verify=False)

def memory_after(connections):
    for _ in range(connections):
        received, sent = ssl.MemoryBIO(), ssl.MemoryBIO()
        server, client = context.wrap_bio(received, sent, server_side=True), Tls(config, "a.test", 443)
        done = False
        while not done:
            done = client.shake_hands(sent.read())
            received.write(client.outgoing.read())
            try:
                server.do_handshake()
            except ssl.SSLWantReadError:
                pass
        client.decrypt(sent.read())
        client.keep_session()
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

before = memory_after(100)
print((memory_after(600) - before) // 600)
"""


def test_a_connection_leaves_no_memory_behind(tmp_path):
    trustme.CA().issue_cert("a.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "leaf.pem")
    bytes_each = subprocess.check_output([sys.executable, "-c", CONNECT_MANY_TIMES, tmp_path / "leaf.pem"])
    assert int(bytes_each) < 1000


def ending_with(raw, head):
    """A reply whose last bytes go to the socket past TLS."""

    def answer(request):
        yield head + b"the first half"
        with socket.socket(fileno=os.dup(request.socket.fileno())) as bare:
            bare.sendall(raw)
        yield CLOSE

    return answer


RECORD_OF_40 = b"\x17\x03\x03\x00\x28"


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_body_that_ends_with_a_damaged_record_is_truncated(larbin, serve, authority, version):
    tls = server_tls(authority, "a.test")
    tls.maximum_version = version
    open_ended, counted = reply(Content_Length=None), reply(Content_Length=14)
    routes = {
        "/corrupt": ending_with(RECORD_OF_40 + bytes(40), open_ended),
        "/cut": ending_with(RECORD_OF_40 + bytes(10), open_ended),
        "/no-close-notify": ending_with(b"", open_ended),
        "/corrupt-after-the-end": ending_with(RECORD_OF_40 + bytes(40), counted),
    }
    web = serve(routes, tls=tls)
    larbin.crawl_all(*(f"startUrl {web.url(path, 'a.test')}" for path in routes))

    outcomes = [larbin.outcomes()[web.url(path, "a.test")] for path in routes]
    assert outcomes == ["truncated", "truncated", "success", "success"]
    assert web.paths.count("/corrupt") > 1


def test_a_server_with_only_outdated_ciphers_needs_tls_legacy(larbin, serve, authority):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("a.test", key_type=trustme.KeyType.RSA).configure_cert(tls)
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers(outdated := "ECDHE-RSA-AES128-SHA")
    url = serve(default=page(), tls=tls).url(host="a.test")

    # Debian's Python takes the system's ciphers, which still have this one.
    offered = [cipher["name"] for cipher in ssl.create_default_context().get_ciphers()]
    by_default = "success" if outdated in offered else "tlsLegacy"
    assert larbin.crawl_all(f"startUrl {url}")[url]["outcome"] == by_default
    larbin.crawl_all(f"startUrl {url}", "tlsLegacy", "crawlDir again")
    assert larbin.outcomes("again") == {url: "success"}


def test_tls_legacy_is_not_advised_where_it_cannot_help(larbin, serve, authority):
    wants_certificate, has_none = server_tls(authority, "a.test"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    wants_certificate.maximum_version, wants_certificate.verify_mode = (
        ssl.TLSVersion.TLSv1_2,
        ssl.CERT_REQUIRED,
    )
    first, second = (serve(tls=tls).url(host="a.test") for tls in (wants_certificate, has_none))

    assert larbin.crawl_all(f"startUrl {first}")[first]["outcome"] == "tlsError"
    assert larbin.crawl_all(f"startUrl {second}", "tlsLegacy")[second]["outcome"] == "tlsError"


def test_an_intermediate_in_ca_file_is_trusted_without_its_root(larbin, serve, tmp_path):
    root = trustme.CA()
    named, other = root.create_child_ca(), root.create_child_ca()
    named.cert_pem.write_to_path(tmp_path / "named.pem")
    urls = [
        serve(default=page(), tls=server_tls(issuer, "a.test")).url(host="a.test")
        for issuer in (named, other)
    ]

    larbin.crawl_all(f"caFile {tmp_path / 'named.pem'}", *(f"startUrl {url}" for url in urls))
    assert [larbin.outcomes()[url] for url in urls] == ["success", "tlsUnknownIssuer"]
