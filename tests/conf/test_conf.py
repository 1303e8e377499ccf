import random
import re
from pathlib import Path

import pytest

from larbin_py.conf.parser import load
from larbin_py.conf.settings import KEYS
from larbin_py.conf.show import conf_lines
from larbin_py.conf.values import NO_LIMIT
from larbin_py.errors import UsageError
from tests.support.web import page

CONF = """# café
From me@example.org
UserAgent "my #1 bot"
waitDuration 1.5#glued
limitToDomain .Example.org fr end
startUrl http://example.org/?a=b
noExternalLinks no
getCGI
"""


@pytest.fixture
def read(tmp_path):
    def read(data, *pieces):
        (file := tmp_path / "my.conf").write_bytes(data.encode() if isinstance(data, str) else data)
        return load("run", file, pieces)

    return read


def test_the_grammar(read):
    settings = read(CONF)
    assert (settings.agent, settings.wait_duration, settings.ip_wait_duration) == (
        "my #1 bot me@example.org",
        1.5,
        1.5,
    )
    assert (settings.domains, settings.no_external_links, settings.get_cgi) == (
        ["example.org", "fr"],
        False,
        True,
    )
    assert read("depthInSite 1 DEPTHINSITE\n\n10000").depth_in_site == 10000
    assert read("proxy www 8080 exitAtEnd").proxy[1:3] == ("www", 8080)


@pytest.mark.parametrize(
    "saved",
    [
        CONF.encode("utf-8-sig"),
        CONF.encode("utf-16"),
        CONF.encode("latin-1"),
        CONF.replace("\n", "\r\n"),
        CONF.replace("\n", "\r"),
        CONF.replace("\n", "\n\n").replace("From ", "FROM\t").replace(" end", " END"),
        CONF.replace("From ", "From: ")
        .replace("waitDuration ", "waitDuration = ")
        .replace("startUrl ", "startUrl=")
        .replace(" fr", ", fr"),
        "\n".join(reversed(CONF.splitlines())),
    ],
)
def test_it_reads_the_same_however_it_was_saved(read, saved):
    assert conf_lines(read(saved)) == conf_lines(read(CONF))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nwaitDuraton 5", "my.conf:3: unknown key 'waitDuraton'; the nearest is 'waitDuration'"),
        ("\nwaitDuration 5s", "my.conf:2: waitDuration: '5s' is not a number"),
        ("pagesConnexions 0", "my.conf:1: pagesConnexions: 0 is not 1 or more"),
        ("httpPort 99999", "httpPort: 99999 is not in 0-65535"),
        ("depthInSite", "depthInSite: a value is missing"),
        ("limitToDomain a\nb\n", "my.conf:1: limitToDomain: the list has no `end`"),
        ('\nUserAgent "open\n', "my.conf:2: this quote is never closed"),
        ('UserAgent "two\nlines"', "one line of printable text"),
        ("startUrl ftp://u:secret@a.test/", "'ftp://a.test/': only http and https"),
        ("include (", "is not a regular expression"),
        ("header * Host x", "not about framing"),
        ("basicAuth http://a.test env:NO_SUCH_VARIABLE", "no variable NO_SUCH_VARIABLE"),
        (
            "\nstartUrl http://a.test,b.test/",
            "my.conf:2: startUrl: 'http://a.test,b.test/': not a valid host",
        ),
        ("startUrl http://a.test/,http://b.test/", "my.conf:1: startUrl: takes one URL"),
        ("basicAuth http://a.test;b.test u:p", "basicAuth: 'http://a.test;b.test': not a valid host"),
        ("hostPace a.test,b.test 1 1", "hostPace: 'a.test,b.test' is not a domain name"),
    ],
)
def test_errors_name_the_place_and_the_cause(read, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        read(text)


def test_a_windows_code_page_reads_right(read):
    assert read("UserAgent café\r\n".encode("cp1252")).user_agent == "café"


def test_pieces_replace_the_files_values(read):
    settings = read(CONF, "startUrl http://a.test", "startUrl http://b.test waitDuration 2")
    assert (settings.start_urls, settings.wait_duration) == (["http://a.test", "http://b.test"], 2)


def test_each_jobs_defaults():
    def row(settings):
        names = "exit_at_end wait_duration ip_wait_duration site_connexions ip_connexions depth_in_site any_type http_port"
        return [getattr(settings, name) for name in names.split()]

    assert row(load("run")) == [False, 60, 60, 1, 8, 5, False, 8081]
    assert row(load("crawl")) == row(load("fetch")) == [True, 0, 0, 2, 8, NO_LIMIT, True, 0]
    assert row(load("mirror")) == [True, 0, 0, 10, 10, NO_LIMIT, True, 0]
    assert load("run", None, ["exitAtEnd"]).retry_for == 30


def test_what_check_prints_is_a_conf_with_the_same_settings(read):
    lines = conf_lines(
        read(CONF + 'hostPace a.test 2 1 specificSet "audio/" .mp3 end end include "a b" depthInSite none')
    )
    assert conf_lines(read("\n".join(lines))) == lines


def test_any_text_is_a_conf_or_a_clear_error(read, rounds):
    rng = random.Random(1)
    words = [key.name for key in KEYS.values()] + ["end"] * 20
    odd = [
        "0",
        "1",
        "-1",
        "1.5",
        "9" * 30,
        "9" * 5000,
        "1e9",
        "nan",
        "²",
        "٣",
        "yes",
        '"',
        '""',
        "#",
        "\n",
        "\0",
        "=",
        ":",
        "*",
        "~no",
        ",",
        ".",
    ]
    odd += [
        "http://a.test",
        "http://[",
        "http://u:p@a:99999",
        "socks5://a:1",
        "::1",
        "10.0.0.0/33",
        "a:b",
        "file:/",
        "file:",
        "env:",
        "é",
    ]
    odd += ["(" * 500, "a{99999999999}", "\udcff", "7d", "1T"]
    accepted = 0
    for _ in range(rounds(3000)):
        text = " ".join(
            f"{rng.choice(words)} {' '.join(rng.choices(odd, k=rng.randint(0, 3)))}"
            for _ in range(rng.randint(1, 2))
        )
        try:
            accepted += bool(conf_lines(read(text.encode(errors="surrogateescape"))))
        except UsageError as error:
            assert re.search(r"my\.conf:\d+: ", str(error))
    assert accepted


def test_real_larbin_confs_pass_check_and_crawl(larbin, serve, shared_data):
    confs = sorted((shared_data / "confs").glob("*.conf"))
    assert len(confs) == 10
    for conf in confs:
        assert "UserAgent" in larbin("check", "-c", conf).stdout
        web = serve(default=page("/next"))
        proxy = f"proxy 127.0.0.1 {web.port}" if "proxy" in conf.name else ""
        local = f"startUrl {web.url()} httpPort 0 inputPort 0 waitDuration 0 exitAtEnd {proxy}"
        larbin("run", "-c", conf, "-d", conf.stem, "-s", local)
        assert len(larbin.outcomes(conf.stem)) == 2, conf.name
    assert "# histograms: Accepted from Larbin, with no effect" in larbin("check", "-c", confs[-1]).stdout


def test_the_shipped_confs_are_valid_and_the_main_one_crawls_nobody():
    folder = Path(__file__).parents[2] / "conf"
    settings = {conf.name: load("run", conf) for conf in folder.glob("*.conf")}
    shipped = settings["larbin.conf"]
    assert not (shipped.start_urls or shipped.input_files or shipped.input_dir or shipped.input_port)
