"""Rooms from a file, in any format that a list of URLs may have."""

import logging
import re
import unicodedata
from pathlib import Path

from larbin_py.conf.room_settings import room_id
from larbin_py.conf.user_file import read_user_bytes
from larbin_py.errors import UsageError
from larbin_py.inputs.reader import UrlReader
from larbin_py.inputs.seed import Seed
from larbin_py.inputs.wanted import Wanted

log = logging.getLogger(__name__)

_ROOM_URL = "https://live.bilibili.com/"
# What a spreadsheet makes of a number: ="12", '12, 12.0 and 1,234,567.
_DRESSED_NUMBER = re.compile(r"""(?:="|')?(\d+|[1-9]\d{0,2}(?:[, ']\d{3})+)(?:\.0{1,2})?"?""")
_REMARK = re.compile(r"\s#")


def _parse(cell: str) -> Seed:
    text = _REMARK.split(unicodedata.normalize("NFKC", cell))[0].strip().strip("\ufeff\u200b")
    room = room_id(re.sub(r"\D", "", found[1]) if (found := _DRESSED_NUMBER.fullmatch(text)) else text)
    return Seed(f"{_ROOM_URL}{room}", text)


_ROOMS = Wanted(
    "room",
    _parse,
    re.compile(r"""[\ufeff\u200b]?(?:(?:="|')?[-+]?\d|\S*?(?:://|\.\w+/))"""),
    (
        *("roomid", "roomids", "roomnumber", "房间号", "直播间号", "房间id", "直播间id", "roomurl", "room"),
        *("rooms", "直播间", "房间", "url", "link", "链接", "id"),
    ),
)


def read_rooms(file: Path) -> list[int]:
    """Raises UsageError, naming the line, for anything that is not plainly a room, a title or a remark."""
    data = read_user_bytes(file, 1, "too much for a list of rooms")
    rooms: list[int] = []
    for batch in UrlReader(wanted=_ROOMS).read_all([data]):
        if batch.rejected:
            raise UsageError(f"{file}:{batch.rejected[0].line}: {batch.rejected[0].reason}")
        for note in batch.notes:
            log.warning("%s: %s", file, note)
        rooms += (int(seed.url.removeprefix(_ROOM_URL)) for seed in batch.seeds)
    return rooms
