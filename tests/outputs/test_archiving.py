"""archiveTo. tests/bench/archive.py does the same with a real S3 server, and kills that too."""

import json
import os
import shutil
import signal
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from larbin_py.outputs.archiving import archived_file, bucket, place, worker
from larbin_py.outputs.archiving.receipts import ArchiveError, Receipt, Receipts
from tests.support import s3
from tests.support.larbin import read_warc, wait_for, with_constants
from tests.support.web import free_port, page, reply

PATHS = ["/", "/a", "/b", "/c"]


@pytest.fixture
def site(web):
    web.routes.update({path: page(*PATHS, text=f"The page {path}") for path in PATHS})
    return web


@pytest.fixture(scope="module")
def endpoint():
    with s3.moto_server() as url:
        s3.client(url).create_bucket(Bucket="crawls")
        yield url


def local(larbin):
    return sorted(file.name for file in larbin.folder.glob("warc/larbin-*"))


def exported(larbin):
    return sorted(json.loads(line)["url"] for line in larbin("export").stdout.splitlines())


def archive_is(larbin, **figures):
    def check():
        found = larbin.status()["archive"]
        return all(found[name] == value for name, value in figures.items()) and found

    return wait_for(check, f"the archive's figures to be {figures}")


def test_a_crawl_ends_with_its_files_in_s3_and_reads_them_there(larbin, site, endpoint, tmp_path):
    (profiles := tmp_path / "profiles").write_text(
        f"[profile crawler]\nendpoint_url={endpoint}\naws_access_key_id={s3.KEY}\naws_secret_access_key={s3.SECRET}\n"
    )
    larbin.env = {name: value for name, value in larbin.env.items() if not name.startswith("AWS_")}
    larbin.env.update(AWS_PROFILE="crawler", AWS_CONFIG_FILE=str(profiles), AWS_EC2_METADATA_DISABLED="true")
    larbin.crawl_all(f"startUrl {site.url()}", "archiveTo s3://crawls/año/1/", "warcSize 1")
    keys = [
        each["Key"]
        for each in s3.client(endpoint).list_objects_v2(Bucket="crawls", Prefix="año/1/larbin-")["Contents"]
    ]
    assert (len(keys), local(larbin)) == (2 * len(PATHS), [])
    stored = b"".join(file.read_bytes() for file in larbin.folder.rglob("*") if file.is_file())
    assert s3.SECRET.encode() not in stored and s3.KEY.encode() not in stored

    # Where a file went is on record, whatever the settings say by now.
    larbin.env.update(s3.environment(f"http://127.0.0.1:{free_port()}"), AWS_CONFIG_FILE=str(profiles))
    larbin.write_conf("exitAtEnd")
    assert exported(larbin) == [site.url(path) for path in PATHS]


def test_a_job_says_that_its_files_did_not_move_and_shows_no_credentials(larbin, site):
    larbin.env.update(s3.environment(site.url("")))
    larbin.command = with_constants(jobs__session___ARCHIVE_TRIES=1)
    denied = reply(f"<Error><Code>Denied</Code><Message>{s3.KEY}</Message></Error>", 403)
    site.default = lambda request: reply(status=404) if request.method == "HEAD" else denied
    larbin.write_conf("exitAtEnd", f"startUrl {site.url()}", "archiveTo s3://crawls")
    errors = larbin("run", expect=1).stderr
    assert "answered 403" in errors and s3.KEY not in errors and len(larbin.records()) == len(PATHS)
    errors = larbin("check", "-s", f"archiveTo s3://{s3.KEY}:{s3.SECRET}@crawls", expect=2).stderr
    assert "write s3://bucket/prefix" in errors and s3.SECRET not in errors


def test_every_reader_finds_pages_in_an_earlier_archive(larbin, site, tmp_path):
    site.routes["/a"] = reply(
        '<p>The same words.</p><input type="hidden" name="csrf_token" value="a81f03c9d2e47b65">'
    )
    larbin.crawl_all(f"startUrl {site.url()}", "warcSize 1")
    before = larbin("export").stdout
    larbin.crawl_all(f"archiveTo {tmp_path}/first")
    assert local(larbin) == [] and larbin("export").stdout == before
    larbin("export", "-f", "site", "-o", "copy")
    assert any("The page /b" in file.read_text() for file in larbin.folder.glob("copy/**/*.html"))
    larbin("export", "-f", "wacz", "-o", "all.wacz")
    with zipfile.ZipFile(larbin.folder / "all.wacz") as package:
        packed = {name: package.read(name) for name in package.namelist() if name.startswith("archive/")}
    assert packed == {f"archive/{file.name}": file.read_bytes() for file in tmp_path.glob("first/*.gz")}

    # Only the earlier copy can tell that a new token is no change.
    site.routes["/a"] = site.routes["/a"].replace(b"a81f03c9d2e47b65", b"0c5e77b1f9a3d248")
    site.routes["/b"] = page(text="Other words")
    (tmp_path / "first" / Path(larbin.by_url()[site.url("/c")]["file"]).name).unlink()
    assert "first/larbin-" in larbin("export", expect=1).stderr
    larbin.write_conf("exitAtEnd", f"archiveTo {tmp_path}/second")
    assert "Queued 1 URL." in larbin("recrawl", "--missing").stderr
    larbin("recrawl")
    assert [larbin.by_url()[site.url(path)]["change"] for path in ("/a", "/b")] == ["unchanged", "changed"]
    assert local(larbin) == [] and exported(larbin) == [site.url(path) for path in PATHS]


def test_an_outage_shows_and_is_retried(larbin, site, tmp_path):
    (disk := tmp_path / "disk").touch()
    port = free_port()
    daemon = larbin.daemon(
        f"startUrl {site.url()}", f"archiveTo {disk}/warcs", "warcSize 1", f"httpPort {port}"
    )
    error = f"cannot archive to {disk}/warcs: Not a directory"
    figures = archive_is(larbin, error=error, waiting_files=len(PATHS), moved_files=0)
    assert figures["waiting_bytes"] == sum(file.stat().st_size for file in larbin.folder.glob("warc/*.gz"))
    disk.unlink()
    archive_is(larbin, error="", failing_s=0, waiting_files=0, moved_files=len(PATHS))
    assert daemon.errors.read_text().count(error) == 1
    with build_opener(ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/api/stored?url={site.url('/b')}"
    ) as answer:
        assert "The page /b" in json.load(answer)["text"]

    larbin.write_conf(f"httpPort {port}")
    larbin("reload")
    assert larbin.status()["archive"] is None

    (child,) = Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text().split()
    daemon.send_signal(signal.SIGKILL)
    wait_for(lambda: not Path(f"/proc/{child}/exe").exists(), "the worker to end with the daemon")


def test_an_old_database_does_not_take_an_archived_file_for_lost(larbin, site, tmp_path):
    daemon = larbin.daemon(f"startUrl {site.url()}")
    wait_for(lambda: len(larbin.log()) == len(PATHS))
    database = larbin.folder / "state/crawl.db"
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(tmp_path / "copy")) as copy:
        source.backup(copy)
    daemon.kill()
    daemon.wait()
    larbin.crawl_all(f"archiveTo {tmp_path}/archive")
    for file in database.parent.glob("crawl.db*"):
        file.unlink()
    shutil.copy(tmp_path / "copy", database)
    larbin.crawl_all()
    assert len(site.page_requests) == len(PATHS) and local(larbin) == []
    (file,) = tmp_path.glob("archive/*.gz")
    assert sum(record.kind == "response" for record in read_warc(file)) == len(PATHS)


@pytest.fixture(params=["folder", "s3"])
def archive(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return str(tmp_path / "archive")
    for name, value in (s3.environment(request.getfixturevalue("endpoint")) | {"no_proxy": "*"}).items():
        monkeypatch.setenv(name, value)
    return f"s3://crawls/{tmp_path.name}"


@pytest.fixture
def move(tmp_path):
    """Writes a WARC file and its index, and moves them."""
    (warcs := tmp_path / "warc").mkdir()

    def write_and_move(archive, content=b"records"):
        (warcs / "x.warc.gz").write_bytes(content)
        (warcs / "x.cdxj").touch()
        worker.move(str(warcs / "x.warc.gz"), str(warcs / "x.cdxj"), archive)

    return write_and_move


def test_the_same_bytes_move_again_and_others_replace_nothing(archive, move, tmp_path):
    content = os.urandom(place.PIECE_SIZE + 10)
    for _ in range(2):  # as after a kill just before the local file went
        move(archive, content)
        assert not any(tmp_path.glob("warc/x.*"))
    with pytest.raises(ArchiveError, match="has other bytes"):
        move(archive, content[:-1] + bytes([content[-1] ^ 1]))
    assert len([*tmp_path.glob("warc/x.*")]) == 2
    file = archived_file.ArchivedFile("x.warc.gz", Receipts(tmp_path / "warc").get("x.warc.gz"))
    assert Receipts(tmp_path / "warc").place_of("warc/x.warc.gz") == file.url == f"{archive}/x.warc.gz"
    for offset in (5, 105, 90_000, 7, len(content) - 50, len(content)):
        assert file.read(offset, 100) == content[offset : offset + 100]


def test_a_spoiled_copy_keeps_the_file(archive, move, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "copyfile", lambda _, copy: copy.write_bytes(b"rec0rds"))
    sound = bucket._parts
    spoiled = [iter([b"rec0rds"])]
    monkeypatch.setattr(bucket, "_parts", lambda file: spoiled.pop() if spoiled else sound(file))
    with pytest.raises(ArchiveError, match="has other bytes"):
        move(archive)
    assert (tmp_path / "warc/x.warc.gz").exists() and Receipts(tmp_path / "warc").names() == []


def test_folders_that_would_lose_files_are_refused(move, tmp_path):
    (tmp_path / "link").symlink_to("warc")
    with pytest.raises(ArchiveError, match="own warc folder"):
        move(str(tmp_path / "link"))
    assert (tmp_path / "warc/x.warc.gz").exists()
    Receipts(tmp_path / "warc").keep("w.warc.gz", Receipt(str(tmp_path / "mount/warcs"), "", 1))
    with pytest.raises(ArchiveError, match="mount it"):
        move(str(tmp_path / "mount/warcs"))
