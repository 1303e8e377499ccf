import gzip
import os
import random
import time

import pytest

from larbin_py.inputs import files
from larbin_py.inputs.files import InputFile
from larbin_py.inputs.watched_folder import WatchedFolder


@pytest.fixture
def path(tmp_path):
    return tmp_path / "urls"


def contents(batch):
    return [seed.given for seed in batch.seeds] + [bad.line for bad in batch.rejected]


def drain(file):
    """The URLs as written, and the line numbers of what was rejected."""
    return [item for batch in iter(file.read, None) for item in contents(batch)]


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def age(path):
    os.utime(path, (time.time() - 60,) * 2)


def restarted(file, follow=False):
    return InputFile(file.path, file.saved(), follow)


def sample(kind):
    rng = random.Random(kind)
    head, rows, end = {
        "list": ("A title\n", ["h{}.test\n", "http://a.test/é{}\n", "bad {}\n", "\n"], "last.test"),
        "csv": (
            "A title\ntag;url\n",
            ["x;h{}.test\n", '"two\nlines";h{}.test\n', '"open;{}\n'],
            "x;last.test",
        ),
        "tranco": ("1,a.test\n", ["2,h{}.test\n", "3,{}\n"], "4,last.test\n"),
        "json": ("", ['{{"url": "h{}.test"}}\n', "{{{}\n"], '"last.test"'),
        "xml": ("<urlset>", ["<url><loc>h{}.test</loc></url>\n", "<url><loc>{}</loc></url>"], "</urlset>"),
    }[kind]
    return head + "".join(rng.choice(rows).format(n) for n in range(60)) + end


SAVED_AS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("kind", ["list", "csv", "tranco", "json", "xml"])
class TestEveryFormat:
    def test_resuming_at_any_batch_equals_one_pass(self, path, monkeypatch, kind, saved_as):
        path.write_bytes(SAVED_AS[saved_as](sample(kind)))
        whole = drain(InputFile(path, None, False))
        assert len(whole) > 30
        monkeypatch.setattr(files, "_CHUNK", 97)
        file, so_far = InputFile(path, None, False), []
        while (batch := file.read()) is not None:
            so_far += contents(batch)
            assert sorted(so_far + drain(restarted(file)), key=str) == sorted(whole, key=str)
        assert (file.done, file.position, file.size) == (True, path.stat().st_size, path.stat().st_size)

    def test_following_a_slow_writer_equals_one_pass(self, path, kind, saved_as):
        rng = random.Random(1)
        data, found = SAVED_AS[saved_as](sample(kind)), []
        file = InputFile(path, None, True)
        while data:
            size = rng.randint(1, 40)
            append(path, data[:size])
            data = data[size:]
            found += drain(file)
            file = restarted(file, follow=True) if rng.random() < 0.3 else file
        age(path)
        found += drain(file)
        assert sorted(found, key=str) == sorted(drain(InputFile(path, None, False)), key=str)
        assert file.done


def test_a_large_table_resumes_without_rereading(path):
    path.write_text("tag,url\n" + "".join(f"t,h{n}.test\n" for n in range(40_000)))
    file, count = InputFile(path, None, False), 0
    while count < 30_000:
        count += len(file.read().seeds)
    file = restarted(file)
    assert file.position > file.size // 2
    assert drain(file) == [f"h{n}.test" for n in range(count, 40_000)]


def test_an_unchanged_or_touched_file_gives_nothing(path):
    path.write_text("a.test\nb.test")
    file = InputFile(path, None, False)
    assert drain(file) == ["a.test", "b.test"]
    assert file.read() is restarted(file).read() is None
    age(path)
    assert drain(file) == []
    assert file.done


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_appended_lines_are_picked_up(path, pack):
    path.write_bytes(pack(b"id,url\n1,a.test\n"))
    file = InputFile(path, None, True)
    assert (drain(file), file.done) == (["a.test"], True)
    append(path, pack(b"2,b.test\nbad\n"))
    assert drain(restarted(file)) == drain(file) == ["b.test", 4]


@pytest.mark.parametrize("text", ["x.test\n", "x.test\nb.test\n", "x.test\nb.test\nc.test\n", ""])
def test_a_rewritten_file_is_read_from_the_top(path, text):
    path.write_text("a.test\nb.test\n")
    age(path)
    file = InputFile(path, None, False)
    drain(file)
    path.write_text(text)
    assert drain(restarted(file)) == drain(file) == text.split()


def test_an_edit_deep_within_a_file_is_noticed(path):
    text = "".join(f"h{n}.test\n" for n in range(20_000))
    path.write_text(text)
    age(path)
    file = InputFile(path, None, False)
    drain(file)
    path.write_text(text.replace("h10000.", "x10000."))
    assert "x10000.test" in drain(file)


def test_a_file_replaced_while_it_is_read(path):
    path.write_text("a.test\n" * 20_000)
    file = InputFile(path, None, False)
    file.read()
    path.with_name("new").write_text("b.test\n")
    path.with_name("new").replace(path)
    assert drain(file) == ["b.test"]


def test_a_last_line_waits_until_the_file_is_quiet(path):
    path.write_text("a.test\nb.te")
    file = InputFile(path, None, True)
    assert (drain(file), file.done) == (["a.test"], False)
    age(path)
    assert (drain(file), file.done) == (["b.te"], True)
    assert drain(restarted(file, follow=True)) == []
    append(path, b"st\n")
    assert drain(file) == ["b.test"]


def test_a_gzip_left_half_written_is_reported_and_can_still_be_finished(path):
    data = gzip.compress(b"a.test\nb.test\n", compresslevel=0)
    path.write_bytes(data[:-11])
    file = InputFile(path, None, True)
    assert drain(file) == ["a.test"]
    age(path)
    assert drain(file) == [2]
    append(path, data[-11:])
    assert drain(file) == ["b.test"]


def test_a_binary_file_is_not_read_to_its_end(path):
    path.write_bytes(random.Random(1).randbytes(2_000_000))
    file = InputFile(path, None, True)
    assert len(list(iter(file.read, None))) < 10
    assert file.done


def test_reading_goes_on_after_an_os_error(path):
    path.write_text("".join(f"h{n}.test\n" for n in range(20_000)))
    file = InputFile(path, None, False)
    found = contents(file.read())
    away = path.rename(path.with_name("away"))
    with pytest.raises(FileNotFoundError):
        file.read()
    away.rename(path)
    assert found + drain(file) == path.read_text().split()


def test_a_pipe_is_refused_rather_than_waited_for(path):
    os.mkfifo(path)
    with pytest.raises(OSError, match="not a regular file"):
        InputFile(path, None, False).read()


def test_watched_files(tmp_path):
    for name in ["b.csv.gz", "a", ".hidden", "a~", "#a#", "~$a.csv", "a.part", "a.TMP", "a.swp"]:
        (tmp_path / name).touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    os.mkfifo(tmp_path / "pipe")
    assert WatchedFolder(tmp_path).look() == ([f"{tmp_path}/a", f"{tmp_path}/b.csv.gz"], [])
