"""No name can stop a move, lose a file or put it outside its root."""

import random
import subprocess
from pathlib import Path

import pytest

from larbin_py.state.placing import place, placed_at
from larbin_py.web.file_names import MAX_DEPTH, tree_path
from tests.support.web import reply


def put(tmp_path, name, text, folders=None, *, root="root", replace=False):
    (source := tmp_path / "staged").write_text(text)
    folders = set() if folders is None else folders
    return Path(place(source, tmp_path / root, name, replace=replace, folders=folders))


def test_a_url_of_a_thousand_segments_is_stored(larbin, web):
    web.default = reply("deep")
    larbin("fetch", web.url("/a" * 1000), "-o", "files")
    (file,) = (path for path in (larbin.folder / "crawl/files").rglob("*") if path.is_file())
    assert file.read_text() == "deep"
    assert len(file.relative_to(larbin.folder / "crawl/files").parts) == MAX_DEPTH


def test_a_very_deep_move_that_version_1_committed_is_carried_out(tmp_path):
    try:
        assert put(tmp_path, "a/" * 1010 + "f", "deep").read_text() == "deep"
    finally:
        subprocess.run(["rm", "-rf", tmp_path / "root"], check=True)  # too deep for pytest to remove


def test_a_name_that_the_file_system_refuses_gets_a_short_one(tmp_path, caplog):
    root, name = "/".join(["r" * 250] * 10), "/".join(["n" * 250] * 7)
    paths = [put(tmp_path, f"{name}/{folder}/é.zip", folder, root=root) for folder in "ab"]
    assert [(path.parent, path.suffix, path.read_text()) for path in paths] == [
        (tmp_path / root, ".zip", "a"),
        (tmp_path / root, ".zip", "b"),
    ]
    assert paths[0].name in caplog.text


@pytest.mark.parametrize("replace", [False, True])
def test_a_file_passes_every_folder_that_has_its_name(tmp_path, replace):
    folders = set()
    names = ["blog/post", "blog~file/post", "blog", "blog~file/other"]
    for name in names:
        put(tmp_path, name, name, folders, replace=replace)
    assert [placed_at(tmp_path / "root" / name).read_text() for name in names] == names


def test_random_urls_all_keep_their_content(tmp_path, rounds):
    chance, folders = random.Random(1), set()
    parts = ["a", "a~file", "a.~1~", "", "%2e%2e", "%00", "%ff", "%2F", "x" * 255, "%E4%B8%AD" * 90, "?q"]
    texts = [str(number) for number in range(rounds(300))]
    for text in texts:
        path = "/".join(chance.choices(parts, k=chance.choice([1, 2, 3, 30])))
        put(tmp_path, tree_path(f"http://h/{path}"), text, folders)
    files = [path for path in (tmp_path / "root").rglob("*") if path.is_file()]
    assert sorted(path.read_text() for path in files) == sorted(texts)
