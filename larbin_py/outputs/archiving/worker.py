"""The process that does all that may block on the archive. Orders and answers are lines of JSON."""

import contextlib
import fcntl
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from larbin_py.outputs.archiving.archived_file import ArchivedFile
from larbin_py.outputs.archiving.place import PIECE_SIZE
from larbin_py.outputs.archiving.places import place_at
from larbin_py.outputs.archiving.receipts import ArchiveError, Receipt, Receipts

_THREADS = 10


def move(warc: str, index: str, archive: str) -> None:
    """Every step can be repeated, so a kill at any point leaves only work to do again."""
    file, receipts = Path(warc), Receipts(Path(warc).parent)
    with file.open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another crawl's warc/ may be a link to the same place.
        if not file.exists():
            return
        if not archive.startswith("s3://") and not os.path.isdir(archive):
            _make_folder(Path(archive), receipts)
        place = place_at(archive)
        for each in filter(Path.exists, (file, Path(index))):
            if place.size(each.name) is None:
                place.add(each)
            if not place.holds(each):
                raise ArchiveError(f"the {each.name} there has other bytes than ours; move it away")
        receipts.keep(file.name, Receipt(archive, place.endpoint, file.stat().st_size))
        Path(index).unlink(missing_ok=True)
        file.unlink()


def _make_folder(folder: Path, receipts: Receipts) -> None:
    # A disk that is mounted again would hide the files that went to its mount point meanwhile.
    if (names := receipts.names()) and receipts.get(max(names)).archive == str(folder):
        raise ArchiveError("the folder is gone; mount it, or create it again")
    folder.mkdir(parents=True, exist_ok=True)


def recall(name: str, receipt: list[Any], offset: int, length: int, into: str) -> None:
    file, end = ArchivedFile(name, Receipt(*receipt)), offset + length
    with open(into, "wb") as stream:
        stream.writelines(file.read(at, min(PIECE_SIZE, end - at)) for at in range(offset, end, PIECE_SIZE))


def _carry_out(id: int, action: str, arguments: dict[str, Any]) -> None:
    answer: dict[str, Any] = {"id": id, "error": "", "missing": False}
    try:
        (move if action == "move" else recall)(**arguments)
    except ArchiveError as error:
        answer["error"] = str(error)[:500]
    except OSError as error:
        answer.update(
            error=error.strerror or type(error).__name__, missing=isinstance(error, FileNotFoundError)
        )
    except Exception as error:  # Every order needs an answer, and an unknown text may hold credentials.
        answer["error"] = type(error).__name__
    if answer["error"]:
        place_at.cache_clear()  # The credentials may be put right before the next try.
    with contextlib.suppress(BrokenPipeError):
        os.write(1, json.dumps(answer).encode() + b"\n")


def main() -> None:
    threads = ThreadPoolExecutor(_THREADS)
    for line in sys.stdin.buffer:
        threads.submit(_carry_out, *json.loads(line))
    os._exit(0)  # The pipe has closed, so the crawl has ended, however that came about.


if __name__ == "__main__":
    main()
