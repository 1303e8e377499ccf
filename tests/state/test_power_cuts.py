"""Whenever the power goes, the next run ends with each page stored once, logged once and indexed."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.larbin import read_warc
from tests.support.web import page

POWER_CUTS = [sys.executable, "-P", Path(__file__).parents[1] / "support" / "power_cuts.py"]
# The first three pages fill a WARC file, and the fourth gets one of its own.
SIZES = {"/1": 1000, "/2": 1000, "/3": 4000, "/4": 6000, "/5": 1000}
TEXTS = {path: random.Random(path).randbytes(size).hex() for path, size in SIZES.items()}


def stored_pages(folder):
    """The content at each place, as the log names it."""
    pages = {(str(file.relative_to(folder)), None): file.read_text() for file in folder.glob("save/*/f*")}
    for file in folder.glob("warc/*.warc.gz"):
        responses = [record for record in read_warc(file) if record.kind == "response"]
        pages |= {(f"warc/{file.name}", record.offset): record.content.decode() for record in responses}
    return pages


def assert_stored_once(folder, web):
    log = [json.loads(line) for line in (folder / "crawl.jsonl").read_text().splitlines()]
    assert [line["url"] for line in log] == list(map(web.url, TEXTS)), folder
    pages = stored_pages(folder)
    assert len(pages) == len(TEXTS), folder
    for line, text in zip(log, TEXTS.values(), strict=True):
        assert text in pages[line["file"], line.get("offset")], folder
    indexes = [*folder.glob("warc/*.cdxj"), *folder.glob("save/*/index")]
    assert sum(len(index.read_text().splitlines()) for index in indexes) == len(TEXTS), folder
    assert not list(folder.glob("warc/*.open")), folder


@pytest.fixture
def cut_everywhere(larbin, web, dns, tmp_path):
    web.routes = {
        path: page(f"/{min(int(path[1:]) + 1, len(TEXTS))}", text=text) for path, text in TEXTS.items()
    }

    def record(folder, images, sync_each_up_to=1000):
        command = [*POWER_CUTS, "record", tmp_path / images, str(sync_each_up_to)]
        subprocess.run(command, cwd=folder, env=larbin.env, check=True)
        return sorted((tmp_path / images).iterdir())

    def run(mode, sync_each_up_to=1000, *, again_from=None):
        larbin.write_conf(
            f"startUrl {web.url('/1')} dnsServers {dns.endpoint} end",
            f"exitAtEnd depthInSite none outputMode {mode} warcSize 8k",
        )
        images = record(larbin.folder, "first", sync_each_up_to)
        if again_from:
            start = shutil.copytree(next(filter(again_from, images)), tmp_path / "start")
            images = record(start, "second")
        assert len(images) > 20
        subprocess.run([*POWER_CUTS, "recover", images[0].parent], env=larbin.env, check=True)
        for image in images:
            assert_stored_once(image, web)

    return run


@pytest.mark.parametrize("mode", ["warc", "save"])
def test_power_cuts_at_each_step(cut_everywhere, mode):
    cut_everywhere(mode)


def test_power_cuts_when_saved_files_are_synced_all_at_once(cut_everywhere):
    cut_everywhere("save", sync_each_up_to=0)


def test_power_cuts_during_the_recovery_of_a_warc_file(cut_everywhere):
    def has_a_page_past_its_checkpoint(image):
        return (image / "crawl.jsonl").exists() and any(
            file.stat().st_size > 4000 for file in image.glob("warc/*.open")
        )

    cut_everywhere("warc", again_from=has_a_page_past_its_checkpoint)
