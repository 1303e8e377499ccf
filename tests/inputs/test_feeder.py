import json
import os
import signal
import sqlite3

import pytest

from larbin_py.inputs import watched_folder
from larbin_py.inputs.feeder import Feeder
from larbin_py.inputs.files import InputFile
from tests.support.larbin import wait_for


@pytest.fixture
def feeder():
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE inputs (name PRIMARY KEY, position, report)")
    feeder = Feeder()
    feeder.attach(db)
    yield feeder
    db.close()


def look(feeder, folder):
    feeder.watch(folder)
    found = []
    while feeder.expecting:
        if item := feeder.next():
            feeder.count(*item, len(item[1].seeds))
            found += [seed.given for seed in item[1].seeds]
    return found


def test_an_idle_folder_costs_the_same_whatever_it_holds(feeder, tmp_path, monkeypatch):
    monkeypatch.setattr(watched_folder, "_STATS_A_LOOK", 50)
    monkeypatch.setattr(watched_folder, "_CLOCK_GRAIN", 0)
    for number in range(500):
        (tmp_path / f"{number:03}").write_text(f"h{number}.test\n")
    assert len(look(feeder, tmp_path)) == 500
    for _ in range(10):
        assert look(feeder, tmp_path) == []

    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "stat", lambda *a, real=os.stat, **k: calls.append(a) or real(*a, **k))
        patch.setattr(os, "scandir", None)
        assert (look(feeder, tmp_path), feeder.exhausted) == ([], True)
    assert len(calls) <= 151

    (tmp_path / "new").write_text("new.test\n")
    assert look(feeder, tmp_path) == ["new.test"]
    with (tmp_path / "007").open("a") as file:
        file.write("more.test\n")
    assert [host for _ in range(21) for host in look(feeder, tmp_path)] == ["more.test"]


def test_a_corrected_file_loses_its_rejected_lines(feeder, tmp_path):
    (path := tmp_path / "urls").write_text("a.test\nb,test\n")
    look(feeder, tmp_path)
    assert feeder.report(str(path)).rejected == 1
    path.write_text("a.test\nb.test\nc.test\n")
    assert look(feeder, tmp_path) == ["a.test", "b.test", "c.test"]
    assert (feeder.report(str(path)).rejected, feeder.report(str(path)).examples) == (0, [])


def test_a_position_of_format_1_loses_no_line(tmp_path):
    (path := tmp_path / "urls").write_text("id,url\n1,a.test\n")
    file = InputFile(path, None, False)
    list(iter(file.read, None))
    names = (
        "inode",
        "size",
        "modified",
        "finished",
        "seen",
        "checksum",
        "edges",
        "offset",
        "seeds",
        "rejected",
    )
    lines = {
        "line": 2,
        "has_seeds": True,
        "layout": [",", 2, 1, None, None, None, 0],
        "separator": "",
        "binary_lines": 0,
    }
    old = {name: json.loads(file.saved())[name] for name in names} | {
        "bookmark": {"lines": lines, "after_cr": False}
    }
    assert InputFile(path, json.dumps(old), False).read() is None
    with path.open("a") as stream:
        stream.write("2,b.test\n")
    file = InputFile(path, json.dumps(old), False)
    assert [seed.given for batch in iter(file.read, None) for seed in batch.seeds] == ["a.test", "b.test"]


def test_a_file_that_is_gone_is_let_go_once_it_is_saved(feeder, tmp_path):
    (path := tmp_path / "urls").write_text("a.test\n")
    look(feeder, tmp_path)
    path.unlink()
    look(feeder, tmp_path)
    feeder.save()
    feeder.committed()
    look(feeder, tmp_path)
    assert (feeder.sources, feeder.exhausted) == ({}, True)


def test_a_reload_with_two_hosts_in_a_start_url_is_refused(larbin):
    process = larbin.daemon()
    larbin.write_conf("startUrl http://a.test,b.test/")
    assert "startUrl: 'http://a.test,b.test/': not a valid host name" in larbin("check", expect=2).stderr
    process.send_signal(signal.SIGHUP)
    wait_for(lambda: "not a valid host name" in process.errors.read_text())
    assert larbin.status()
