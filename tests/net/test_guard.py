import pytest

from larbin_py.net.guard import Guard
from larbin_py.web.urls import host_of, normalize
from tests.support.web import page, redirect

# Judged as values only: nothing here is connected to.
LOCAL = """127.0.0.1 2130706433 0x7f.1 0177.0.0.1 127.1 0 １２７.０.０.１ 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1
100.64.0.1 192.0.0.8 198.18.0.1 224.0.0.1 255.255.255.255 [::1] [::] [::ffff:127.0.0.1] [::ffff:a00:1] [::7f00:1]
[64:ff9b::a00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [fe80::1] [fd00::1] [fec0::1] [ff02::1] [2001:db8::1]"""


@pytest.mark.parametrize("spelling", LOCAL.split())
def test_refuses_every_spelling_of_a_local_address(spelling):
    address = host_of(normalize(f"http://{spelling}/"))
    assert not Guard([], []).admits(address, address)
    line = Guard.advice(address).partition("allowAddresses ")[2]
    assert Guard(line.split()[:1], []).admits(address, address)


@pytest.mark.parametrize(
    "address", ["8.8.8.8", "172.32.0.1", "2600::1", "::ffff:808:808", "64:ff9b::808:808"]
)
def test_admits_public_addresses(address):
    assert Guard([], []).admits("a.test", address)


def test_a_typed_name_is_trusted_but_not_on_a_link_local_address():
    guard = Guard([], ["wiki.test"])
    assert guard.admits("wiki.test", "10.0.0.1")
    assert not guard.admits("wiki.test", "169.254.0.1")
    assert not guard.admits("other.test", "10.0.0.1")


def test_links_redirects_and_files_exempt_nothing_until_the_setting_changes(larbin, serve, dns):
    inner = serve(default=page(), address="127.0.0.2")
    dns.names["inner.test"] = ["127.0.0.2"]
    targets = [
        inner.url("/link", "inner.test"),
        inner.url("/literal"),
        inner.url("/redirect"),
        inner.url("/file"),
    ]
    web = serve({"/": page(targets[0], targets[1], "/go"), "/go": redirect(targets[2])})
    (larbin.folder / "seeds.txt").write_text(targets[3])
    conf = f"startUrl {web.url(host='typed.test')}", "inputFile seeds.txt", "exitAtEnd", "#guarded"

    larbin.write_conf(*conf)
    assert "allowAddresses 127.0.0.2/32 end" in larbin("run").stderr
    assert not inner.requests
    assert list(larbin.outcomes().values()).count("forbiddenAddress") == 4

    larbin.crawl_all(*conf, "allowAddresses 127.0.0.2 end")
    assert sorted(inner.paths) == ["/file", "/link", "/literal", "/redirect"]
