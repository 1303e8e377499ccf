"""Generates the files of each test web. The same arguments give the same bytes."""

import gzip
import json
import random
import re
import zlib
from pathlib import Path
from urllib.parse import urlsplit

ROBOTS = "User-agent: *\nDisallow: /private/\nDisallow: /cgi-bin/\n"
ABSOLUTE_LINK = re.compile(rb"""\b((?:href|src)\s*=\s*["']?)(?:https?:)?//([^/?#"'\s>]+)/?""", re.IGNORECASE)
SECTIONS = ["news", "docs", "blog/2024", "shop/items", "wiki"]


def host_name(host: int) -> str:
    return f"www.h{host}.test"


def page_path(page: int) -> str:
    return "/" if page == 0 else f"/{SECTIONS[page % len(SECTIONS)]}/article-{page}.html"


def broad(root: Path, hosts: int, pages: int, seed: int, scheme: str) -> None:
    """Write hosts x pages HTML pages of about 30 KB and 100 links, all reachable from "/"."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(3000)]
    blocks = [_block(rng, words) for _ in range(2000)]
    for host in range(hosts):
        site = root / host_name(host)
        for section in SECTIONS:
            (site / section).mkdir(parents=True)
        (site / "robots.txt").write_text(ROBOTS)
        menu = "".join(
            f'<li class="menu-item"><a class="nav-link" href="{page_path(rng.randrange(pages))}">'
            f"{rng.choice(words)}</a></li>\n"
            for _ in range(50)
        )
        for page in range(pages):
            children = [child for child in range(4 * page + 1, 4 * page + 5) if child < pages]
            hrefs = [page_path(child) for child in children]
            hrefs += [_href(rng, host, page, hosts, pages, scheme) for _ in range(45)]
            body = "".join(
                f'{rng.choice(blocks)}<a href="{href}" title="{rng.choice(words)}">more</a>\n'
                for href in hrefs
            )
            html = (
                f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
                f"<title>{host} {page}</title>\n<style>.card{{margin:0}}</style>\n"
                f"<script>var page={page};if(page<0){{go('/never')}}</script></head>\n"
                f"<body><nav><ul>{menu}</ul></nav><main>{body}</main>"
                f'<footer><a href="/private/admin.html">admin</a></footer></body></html>\n'
            ).encode()
            file = site / (page_path(page)[1:] or "index.html")
            file.write_bytes(html)
            if scheme == "https":
                file.with_name(file.name + ".gz").write_bytes(gzip.compress(html, 4, mtime=0))


def tree(root: Path, files: int, seed: int) -> None:
    """Write a folder tree for a directory listing: many small files and a few of 20 MB."""
    rng = random.Random(seed)
    for number in range(files):
        folder = root / host_name(0) / "files" / f"d{number % 20}" / f"sub {number % 400 // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        size = 20_000_000 if number % 1000 == 999 else int(rng.lognormvariate(9, 1.2))
        (folder / f"file-{number}.bin").write_bytes(rng.randbytes(size))


def real(source: Path, root: Path) -> None:
    """Copy a folder's HTML pages, each with a gzipped twin, as a real server would have."""
    for page in source.rglob("*.html"):
        copy = root / page.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(html := page.read_bytes())
        copy.with_name(copy.name + ".gz").write_bytes(gzip.compress(html, 6, mtime=0))
    root.chmod(0o755)


def wild(data_set: Path, root: Path, hosts: int, seed: int, scheme: str) -> None:
    """Give each host four of 1,000 real pages, with their links bent to point into the test web."""
    rng = random.Random(seed)
    with gzip.open(data_set / "labels.jsonl.gz") as labels:
        own_hosts = {label["id"]: urlsplit(label["url"] or "").netloc for label in map(json.loads, labels)}
    names = rng.sample(sorted(own_hosts), 1000)
    (root / "pool").mkdir()
    for name in names:
        html = gzip.decompress((data_set / f"html/{name}.html.gz").read_bytes())
        html = _bend_links(html, own_hosts[name].encode(), hosts, scheme)
        (root / f"pool/{name}").write_bytes(html)
        (root / f"pool/{name}.gz").write_bytes(gzip.compress(html, 4, mtime=0))
    for host in range(hosts):
        (site := root / host_name(host)).mkdir()
        (site / "robots.txt").write_text(ROBOTS)
        for number, name in enumerate(rng.sample(names, 4)):
            for suffix in ("", ".gz"):
                (site / f"{number}.html{suffix}").symlink_to(f"../pool/{name}{suffix}")


def _bend_links(html: bytes, own_host: bytes, hosts: int, scheme: str) -> bytes:
    def bent(link: re.Match[bytes]) -> bytes:
        start, host = link.groups()
        if host.removeprefix(b"www.") == own_host.removeprefix(b"www."):
            return start + b"/"
        return start + f"{scheme}://{host_name(zlib.crc32(host) % hosts)}/".encode()

    return ABSOLUTE_LINK.sub(bent, html)


def _block(rng: random.Random, words: list[str]) -> str:
    text = [" ".join(rng.choices(words, k=rng.randint(8, 24))) for _ in range(3)]
    return (
        f'<div class="card card-{rng.randrange(9)}" data-id="{rng.randrange(10**6)}">'
        f"<h3>{rng.choice(words)}</h3><p>{text[0]} <em>{text[1]}</em> &amp; "
        f'<span class="note">{text[2]}</span></p></div>\n'
    )


def _href(rng: random.Random, host: int, page: int, hosts: int, pages: int, scheme: str) -> str:
    """One link, in one of the spellings that real pages use."""
    path = page_path(rng.randrange(pages))
    kind = rng.random()
    if kind < 0.25:
        return f"{scheme}://{host_name(rng.randrange(hosts))}{path}"
    if kind < 0.45:
        return f"{scheme}://{host_name(host)}{path}"
    if kind < 0.65:
        return "../" * (page_path(page).count("/") - 1) + (path[1:] or "./")
    if kind < 0.75:
        return f"{path}#part-{rng.randrange(99)}"
    return path
