"""Files of rooms, as people save them."""

import random

import pytest

from larbin_py.errors import UsageError
from larbin_py.rooms.room_files import read_rooms


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "rooms.csv").write_bytes(text.encode(encoding))
        return read_rooms(tmp_path / "rooms.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "6\n21452505\n",
        "\ufeff6\r\n\r\n 21452505 \r\n",
        "6\r21452505",
        "# mine, since 2026\n6  # games, mostly\n21452505\n",
        "Rooms to watch in 2027\n6\n21452505\n",
        "６\n２１４５２５０５\n",
        "https://live.bilibili.com/6?spm_id_from=333.1007\nlive.bilibili.com/h5/21452505/\n",
        "room_id\n6\n21452505\n",
        "Mei,6\nLan,21452505\n",
        "name,room\nMei,6\nLan,21452505\nTotal,21452511\n",
        "1,https://live.bilibili.com/6\n2,https://live.bilibili.com/21452505\n",
        "id,Room ID,viewers\n1,6,900\n2,21452505,80\n,,\n",
        'Rooms;;\nSaved 2027-01-02;;\n;;\n排名;房间号;标题\n1;6;"a;\nb, c, d, e, f, g, h, i, j, k, l, m, n, o, p"\n2;21452505;#1\n',
        "sep=;\nrank;url\n1;https://live.bilibili.com/6\n2;https://live.bilibili.com/21452505\n",
        'rank\troom\n1\t6.0\n2\t"21,452,505"\n',
        "rank,room\n1,'6\nrank,room\n2,21452505\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_reads(read, text, encoding):
    assert read(text, encoding) == [6, 21452505]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("6\n12x\n", ":2: '12x' is not a room"),
        ("12x\n6\n", ":1: '12x' is not a room"),
        ("6\nsix\n", ":2: 'six' is not a room"),
        ("6\nroom\n7\n", ":2: 'room' is not a room"),
        ("0\n", ":1: '0' is not a room"),
        ("1,6\n2,7\n", ":1: column 1 and column 2 could each be the room"),
        ("room\n2.14525E+07\n", ":2: '2.14525E.07' is not a room"),
        ("name,room\nMei,\n", ":2: no room in column 2"),
        ("https://space.bilibili.com/6\n", ":1: 'https://space.bilibili.com/6' is not a room"),
        ("just some words\n", ":1: 'just some words' is not a room"),
        ("\x89PNG\3\4\0\0\x08\0", "not a text file"),
        pytest.param("6\n" * 600_000, "over 1 MB", id="huge"),
    ],
)
def test_refuses(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_any_text_gives_rooms_or_a_message(read):
    chance, outcomes = random.Random(3), set()
    pieces = [
        "6",
        "70",
        "room",
        "x",
        ",",
        ";",
        "\t",
        '"',
        "\n",
        "\r",
        " ",
        "#",
        ".",
        "²",
        "٣",
        "live.bilibili.com/",
    ]
    for _ in range(1500):
        try:
            outcomes.add(
                all(room > 0 for room in read("".join(chance.choices(pieces, k=chance.randrange(12)))))
            )
        except UsageError:
            outcomes.add("message")
    assert outcomes == {True, "message"}
