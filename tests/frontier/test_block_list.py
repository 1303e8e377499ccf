import pytest

from larbin_py.errors import UsageError
from larbin_py.frontier import block_list
from larbin_py.frontier.block_list import BlockList


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "list").write_bytes(text.encode(encoding))
        return BlockList([tmp_path / "list"])

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a.test\nxn--mnchen-3ya.test",
        "Hosts to avoid\r\n*.A.test  # asked\r\nhttps://münchen.test/page\r\n",
        "# hosts\n0.0.0.0 a.test\n127.0.0.1 münchen.test # c.test\n",
        "[Adblock Plus 2.0]\n! from c.test\n||a.test^\n||münchen.test^\n@@||c.test^\n",
        "rank;domain;since;share\n1;a.test;04.01.2027 12:30:00;0.5\n2;münchen.test;2027-01-04T12:30:00Z;1.5%\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_lists_as_they_come(read, text, encoding):
    blocked = read(text, encoding)
    hosts = ["www.a.test", "xn--mnchen-3ya.test", "c.test", "127.0.0.1", "0.0.0.5"]
    assert [blocked.rule_for(host) for host in hosts] == ["a.test", "xn--mnchen-3ya.test", "", "", ""]


def test_addresses_and_networks(read):
    blocked = read("192.0.2.0/24\n127.0.0.1 asked by mail\n2001:db8::/32\n")
    hosts = ["192.0.2.9", "127.0.0.1", "2001:db8::1", "192.0.3.1"]
    assert [blocked.rule_for(host) for host in hosts] == ["192.0.2.0/24", "127.0.0.1", "2001:db8::/32", ""]


def test_a_bad_entry_is_placed(read):
    with pytest.raises(UsageError, match="list:4: "):
        read("\na.test\nb.test\n192.0.2.0/99\n")


def test_a_million_domains_need_no_url_parser_and_are_parsed_once(read, monkeypatch):
    monkeypatch.setattr(block_list, "domain", None)
    text = "".join(f"host-number-{number}.test\n" for number in range(1_000_000))
    first = read(text)
    monkeypatch.setattr(block_list, "_PLAIN_LINE", None)
    second = read(text)
    assert second.rule_for("www.host-number-999999.test") == "host-number-999999.test"
    assert first.entries() == second.entries()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_change_finds_an_entry_however_it_is_written_and_keeps_the_rest(read, tmp_path, encoding):
    lines = ["Opt-outs", "A.test;asked", "0.0.0.0 a.test", "b.test, https://münchen.test/x", "192.0.2.1/32"]
    blocked = read("\r\n".join([*lines, "www.a.test # stays"]), encoding)
    blocked.update(tmp_path / "list", ["lan", "b.test"], ["a.test", "xn--mnchen-3ya.test", "192.0.2.1"])
    assert (tmp_path / "list").read_text() == "Opt-outs\nb.test\nwww.a.test # stays\n.lan\n"
    assert blocked.listed_in(tmp_path / "list") == {"b.test", "www.a.test", "lan"}
