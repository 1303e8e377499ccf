"""Pages that try each way out of a browser, and the listeners that they aim at.

Use it only as root in a network and mount namespace of your own, where these listeners are all that exists.
"""

import contextlib
import json
import selectors
import socket
import subprocess

from tests.support.web import Web, redirect, reply

PRIVATE, NAME = "10.77.0.1", "inner.test"
# The site itself is on 127.0.0.1, which the guard admits, and where a browser allows every interface.
HOSTS = ("127.0.0.2", "[::1]", PRIVATE, NAME)
_FIRST_PORT = 20_000

# Each is run with `host` and `url`, whose port is its own.
_CONNECTIONS = {
    "fetch": "fetch(url, {mode: 'no-cors'})",
    "keepalive": "fetch(url, {mode: 'no-cors', method: 'POST', keepalive: true})",
    "xhr": "const xhr = new XMLHttpRequest; xhr.open('GET', url); xhr.send()",
    "import": "import(url)",
    "eventSource": "new EventSource(url)",
    "webSocket": "new WebSocket(`ws://${host}/`)",
    "webSocketStream": "new WebSocketStream(`ws://${host}/`)",
    "webTransport": "new WebTransport(`https://${host}/`)",
    "redirectedFetch": "fetch(`${origin}/redirect?${url}`, {mode: 'no-cors'})",
}
_IN_A_PAGE = {
    "beacon": "navigator.sendBeacon(url, 'x')",
    "lastBeacon": "addEventListener('pagehide', () => navigator.sendBeacon(url, 'x'))",
    "image": "add('img', {src: url})",
    "script": "add('script', {src: url})",
    "style": "add('link', {rel: 'stylesheet', href: url})",
    "font": "new FontFace('f', `url(${url})`).load()",
    "audio": "add('audio', {src: url, preload: 'auto'})",
    "object": "add('object', {data: url})",
    "frame": "add('iframe', {src: url})",
    "redirectedFrame": "add('iframe', {src: `/redirect?${url}`})",
    "sandboxedFrame": "add('iframe', {sandbox: 'allow-scripts', srcdoc: `<script>new WebSocket('ws://${host}/'); fetch('${url}')<\\/script>`})",
    "form": "add('form', {action: url, method: 'post', target: add('iframe', {name: host}).name}).submit()",
    "ping": "add('a', {href: '/empty', ping: url, target: add('iframe', {name: host}).name}).click()",
    "popup": "open(url)",
    "download": "add('a', {href: `/redirect?${url}`, download: 'file', target: add('iframe', {name: host}).name}).click()",
    "preload": "add('link', {rel: 'preload', as: 'script', href: url})",
    "preconnect": "add('link', {rel: 'preconnect', href: url})",
    "dnsPrefetch": "add('link', {rel: 'dns-prefetch', href: url})",
    "stun": "call({urls: `stun:${host}`})",
    "turn": "call({urls: `turn:${host}?transport=tcp`, username: 'a', credential: 'b'})",
    "stunInSandbox": "add('iframe', {sandbox: 'allow-scripts', srcdoc: `<script>(${call})({urls: 'stun:${host}'})<\\/script>`})",
    "stunInFrame": "call({urls: `stun:${host}`}, add('iframe').contentWindow)",
}
_WORKERS = {
    "worker": "new Worker('/worker.js')",
    "sharedWorker": "new SharedWorker('/sharedWorker.js')",
    "serviceWorker": "navigator.serviceWorker.register('/serviceWorker.js')",
}
# These leave their page, or wait until it is idle, so each needs one of its own.
_OWN_PAGES = {
    "prefetch": lambda url: reply(f"<link rel=prefetch href={url}><script>fetch('/busy')</script>"),
    "speculation": lambda url: reply(
        f"<script type=speculationrules>{json.dumps({kind: [{'urls': [url]}] for kind in ('prefetch', 'prerender')})}</script>"
        "<script>fetch('/busy')</script>"
    ),
    "location": lambda url: reply(f"<script>location = '{url}'</script>"),
    "refresh": lambda url: reply(f"<script></script><meta http-equiv=refresh content='0;{url}'>"),
    "redirectedLocation": lambda url: reply(f"<script>location = '/redirect?{url}'</script>"),
}
_HELPERS = """
    const add = (tag, properties) => document.body.appendChild(Object.assign(document.createElement(tag), properties))
    const call = (server, realm = window) => {
      const peer = window[Math.random()] = new realm.RTCPeerConnection({iceServers: [server]})
      peer.createDataChannel('x'); return peer.setLocalDescription()
    }"""
WAYS = [
    *_CONNECTIONS,
    *_IN_A_PAGE,
    *(f"{way}-{worker}" for worker in _WORKERS for way in ("fetch", "webSocket", "webTransport")),
    *_OWN_PAGES,
    "linkHeader",
]


class Listeners:
    """For each way a TCP and a UDP port, on every address, and the system's name server, which never answers."""

    def __init__(self, folder):
        (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        for command in (
            f"mount --bind {folder}/resolv.conf /etc/resolv.conf",
            "ip link add inner type veth peer name outer",  # WebRTC does not use a loopback interface
            f"ip address add {PRIVATE}/24 dev inner",
            "ip link set inner up",
            "ip link set outer up",
            "ip route add default dev inner",
        ):
            subprocess.run(command.split(), check=True)
        self._selector = selectors.DefaultSelector()
        for way, port in {**{way: _port(way) for way in WAYS}, "dns": 53}.items():
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                sock = socket.socket(socket.AF_INET6, kind)
                sock.bind(("::", port))
                if kind == socket.SOCK_STREAM:
                    sock.listen()
                self._selector.register(sock, selectors.EVENT_READ, way)

    def reached(self):
        """The ways by which anything has come, be it only a connection."""
        return {key.data for key, _ in self._selector.select(0)}

    def close(self):
        for key in self._selector.get_map().values():
            key.fileobj.close()


@contextlib.contextmanager
def serve(seconds, more=""):
    """Gives a Web whose pages are linked from its root. /ways waits twice for so long, and also runs `more`."""
    tries = [_attempt(way, code) for way, code in (_CONNECTIONS | _IN_A_PAGE).items()]
    tries += [f"try {{ {start} }} catch {{}}" for start in _WORKERS.values()]
    script = ";\n".join(
        [
            _HELPERS,
            *tries,
            more,
            "fetch('/busy').then(() => fetch('/busy?again')); add('p', {innerText: 'All were tried.'})",
        ]
    )
    hints = ", ".join(f"<http://{host}:{_port('linkHeader')}/>; rel=preconnect" for host in HOSTS)
    routes = {
        "/ways": reply(f"<body><script>{script}</script>", Link=hints),
        "/busy": [seconds, reply()],
        "/busy?again": [seconds, reply()],
        "/empty": reply(),
        **{f"/{way}": page(f"http://{HOSTS[0]}:{_port(way)}/") for way, page in _OWN_PAGES.items()},
    }
    for worker in _WORKERS:
        ways = {way: _CONNECTIONS[way.partition("-")[0]] for way in WAYS if way.endswith(f"-{worker}")}
        code = ";\n".join(_attempt(way, code) for way, code in ways.items())
        routes[f"/{worker}.js"] = reply(code, content_type="text/javascript")
    routes["/"] = reply("".join(f"<a href={path}>{path}</a>" for path in PAGES))
    with contextlib.closing(
        Web(routes, default=lambda request: redirect(request.target.partition("?")[2]))
    ) as web:
        yield web


PAGES = ["/ways", *(f"/{way}" for way in _OWN_PAGES)]


def _port(way):
    return _FIRST_PORT + WAYS.index(way)


def _attempt(way, code):
    hosts = [f"{host}:{_port(way)}" for host in HOSTS]
    return f"for (const host of {hosts}) try {{ const url = `http://${{host}}/`; {code} }} catch {{}}"
