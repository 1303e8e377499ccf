"""Proxies, and the secrets that requests carry."""

import base64
import contextlib
import gzip
import select
import socket
import threading

import pytest

from tests.support.larbin import wait_for
from tests.support.web import CLOSE, free_port, page, redirect, reply, server_tls

CREDENTIALS = "Basic " + base64.b64encode(b"us@er:hunter2").decode()


def relay(client, port):
    with socket.create_connection(("127.0.0.1", port)) as server, contextlib.suppress(OSError):
        while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
            (server if ready is client else client).sendall(data)


def everything_stored(larbin):
    files = [file for file in larbin.folder.rglob("*") if file.is_file() and file.name != "larbin.conf"]
    return b"".join(gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files)


def test_an_http_proxy_forwards_and_tunnels(larbin, serve, authority, dns):
    secure = serve({"/": page()}, tls=server_tls(authority, "s.test"))

    def proxying(request):
        if request.headers.get("proxy-authorization") != CREDENTIALS:
            return reply(status=407)
        if request.method != "CONNECT":
            return (
                page("https://s.test/", "http://127.0.0.9/")
                if request.target == "http://p.test/"
                else reply(status=404)
            )
        request.socket.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        relay(request.socket, secure.port)
        return CLOSE

    proxy = serve(default=proxying)
    larbin.env["PROXY"] = f"http://us%40er:hunter2@127.0.0.1:{proxy.port}"
    larbin.crawl_all("startUrl http://p.test/", "proxy env:PROXY", "#guarded")

    assert larbin.outcomes() == {
        "http://p.test/": "success",
        "https://s.test/": "success",
        "http://127.0.0.9/": "forbiddenAddress",
    }
    assert "proxy-authorization" not in secure.requests[-1].headers
    assert not dns.asked
    assert CREDENTIALS.encode() not in everything_stored(larbin)
    assert "hunter2" not in larbin("check").stdout

    larbin.crawl_all("startUrl https://s.test/", f"proxy 127.0.0.1 {proxy.port}", "crawlDir refused")
    assert larbin.outcomes("refused") == {"https://s.test/": "proxyError"}


@pytest.mark.parametrize("password", ["right", "wrong"])
def test_socks5(larbin, web, password):
    web.routes["/"], asked = page(), []

    def socks(listener):
        with contextlib.suppress(OSError), listener.accept()[0] as client:
            assert client.recv(99) == b"\5\2\0\2"
            for byte in b"\5\2":
                client.sendall(bytes([byte]))
            accepted = client.recv(99) == b"\1\1u\5right"
            client.sendall(b"\1\0" if accepted else b"\1\1")
            asked.append(client.recv(99))
            client.sendall(b"\5\0\0\1" + bytes(6))
            relay(client, web.port)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=socks, args=(listener,), daemon=True).start()
        larbin.crawl_all(
            "startUrl http://far.test/", f"proxy socks5://u:{password}@127.0.0.1:{listener.getsockname()[1]}"
        )
    assert larbin.outcomes() == {"http://far.test/": "success" if password == "right" else "proxyError"}
    assert password == "wrong" or asked == [b"\5\1\0\3\x08far.test\0\x50"]


def test_a_proxy_that_is_down_writes_nothing_off(larbin, serve):
    port = free_port()
    larbin.daemon("startUrl http://p.test/", f"proxy localhost {port}", "retries 0")
    wait_for(lambda: larbin.status()["state"] == "waiting")
    serve({"http://p.test/": page()}, port=port)
    assert wait_for(larbin.outcomes) == {"http://p.test/": "success"}


def test_secrets_stay_with_their_origin_and_out_of_what_is_stored(larbin, serve):
    other = serve(default=page())
    web = serve({"/": redirect("/in"), "/in": redirect(other.url()), "/typed": page()})
    typed = serve(default=page())
    (larbin.folder / "key").write_text("from-a-file\n")
    larbin.write_conf(
        "exitAtEnd fetchInfo",
        f"startUrl {web.url()}",
        f"basicAuth {web.url()} us@er:hunter2",
        f"header {web.url()} X-Key file:key",
        'header * User-Agent "everywhere-secret"',
    )
    errors = larbin(
        "run", "-s", f"startUrl {web.url()} startUrl {typed.url().replace('//', '//us%40er:hunter2@')}"
    ).stderr

    sent = web.requests[-1].headers
    assert (sent["authorization"], sent["x-key"], sent["user-agent"]) == (
        CREDENTIALS,
        "from-a-file",
        "everywhere-secret",
    )
    assert typed.requests[-1].headers["authorization"] == CREDENTIALS
    assert not {"authorization", "x-key"} & other.requests[-1].headers.keys()
    assert other.requests[-1].headers["user-agent"].startswith("larbin-py")
    (larbin.folder / "key").unlink()
    stored = everything_stored(larbin) + errors.encode()
    assert [
        word
        for word in (CREDENTIALS, "hunter2", "from-a-file", "everywhere-secret")
        if word.encode() in stored
    ] == []


def test_the_source_address(larbin, web):
    peers = []
    web.default = lambda request: peers.append(request.socket.getpeername()[0]) or page()
    larbin.crawl_all(f"startUrl {web.url()}", "sourceAddress 127.0.0.7")
    assert set(peers) == {"127.0.0.7"}
