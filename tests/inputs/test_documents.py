"""Lists that are no plain text: ZIP, JSON, bookmarks, OPML, workbooks and Parquet."""

import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from larbin_py.inputs.files import InputFile
from larbin_py.inputs.reader import UrlReader
from larbin_py.rooms.room_files import read_rooms

A, B = "https://a.test/?x=1&copy=2", "https://b.test/"


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet(**columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file)
    return file.getvalue()


def read(data, size=7):
    data = data.encode() if isinstance(data, str) else data
    batches = list(UrlReader().read_all(data[at : at + size] for at in range(0, len(data), size)))
    return [s for batch in batches for s in batch.seeds], [r for batch in batches for r in batch.rejected]


DOCUMENTS = {
    "zip": zipped(**{"top.csv": f"1,{A}\n2,b.test\n", "README.txt": "hello", "__MACOSX/._top.csv": "\0"}),
    "array": json.dumps([A, B]),
    "array of objects": json.dumps([{"n": 1, "seite": A}, {"n": 2, "seite": B}], indent=1).encode("utf-16"),
    "wrapped array": gzip.compress(json.dumps({"tags": ["x"], "data": {"urls": [A, B]}}).encode()),
    "answer of an API": json.dumps({"page": 1, "next": "https://c.test/", "results": [{"u": A}, {"u": B}]}),
    "Chrome's bookmarks": json.dumps(
        {"roots": {"bar": {"children": [{"children": [{"url": A}]}]}, "other": {"children": [{"url": B}]}}},
        indent=3,
    ),
    "bookmarks": f'<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p><DT><H3>Bar</H3><DL><DT><A HREF="{A}">a</A>\n<DT><A HREF="javascript:x()">x</A></DL><DT><A HREF="{B}" ICON="data:x">b</A></DL>',
    "OPML": f'<opml><body><outline text="x"><outline htmlUrl="http://c.test/" xmlUrl="{A}"/></outline><outline type="link" url="{B}"/></body></opml>',
    "workbook": workbook(Notes=[["Read me"]], One=[["Report"], [], ["n", "Seite"], [1, A]], Two=[[None, B]]),
    "workbook in a zip": zipped(book=workbook(One=[[A], [B]])),
    "Parquet": parquet(image=[b"\0", b"\1"], TEXT=["a cat", None], src=[A, B]),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_reads(name):
    seeds, rejected = read(DOCUMENTS[name])
    assert ([seed.url for seed in seeds], rejected) == ([A, B], [])


def test_options_and_bad_rows_of_a_workbook():
    [seed], [bad] = read(workbook(Sites=[["url", "priority", "tag"], [B, 5, 2024], ["oops", 1, None]]))
    assert (seed.url, seed.priority, seed.tag) == (B, 5, "2024")
    assert (bad.line, bad.reason) == (3, "sheet Sites: not a URL or host name")


FAULTS = {
    "the ZIP holds 2 files": zipped(a=A, b=B),
    "the ZIP is damaged or cut short": zipped(a=A)[:-30],
    "the ZIP cannot be read": zipped(a=A * 9)[:35] + b"xx" + zipped(a=A * 9)[37:],
    "a ZIP within a ZIP": zipped(a=zipped(b=zipped(c=A))),
    "the JSON cannot be read: Expecting value: line 3": f'\n["{A}",\n oops]',
    "the workbook cannot be read": b"\xd0\xcf\x11\xe0" + bytes(600),
    "the Parquet file cannot be read": b"PAR1 and no more",
    "sheet One: no column holds URLs": workbook(One=[["name"], ["Mei"]]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_once(message):
    seeds, [bad] = read(FAULTS[message])
    assert seeds == []
    assert message in bad.reason


def test_a_missing_library_is_named_with_its_command(tmp_path, monkeypatch):
    (tmp_path / "python_calamine.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    assert "pip install 'larbin-py[workbooks]'" in read(DOCUMENTS["workbook"])[1][0].reason


def test_a_restart_goes_on_within_a_zip(tmp_path):
    hosts = [f"h{number}.test" for number in range(10_000)]
    (path := tmp_path / "top.zip").write_bytes(zipped(top="\n".join(hosts)))
    file, found = InputFile(path, None, False), []
    while len(found) < 3000:
        found += file.read().seeds
    file = InputFile(path, file.saved(), False)
    found += [seed for batch in iter(file.read, None) for seed in batch.seeds]
    assert [seed.given for seed in found] == hosts


def test_rooms_come_through_the_same_reader(tmp_path):
    (path := tmp_path / "rooms").write_bytes(workbook(One=[["排名", "房间号"], [1, 6], [2, 21452505]]))
    assert read_rooms(path) == [6, 21452505]
    path.write_text("[6, 21452505]")
    assert read_rooms(path) == [6, 21452505]
    path.write_text("id,直播间链接\n1,https://live.bilibili.com/6\n")
    assert read_rooms(path) == [6]
