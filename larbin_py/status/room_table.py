"""One page of the list of rooms, which is too long to send every second."""

from collections import Counter
from typing import Any

COLUMNS = ("comments_per_min", "title", "state", "comments", "viewers", "reconnects")
ROWS = 50


def page_of(
    rooms: list[dict[str, Any]], search: str, sort: str, descending: bool, offset: int
) -> dict[str, Any]:
    search = search.strip().casefold()
    found = [
        room
        for room in rooms
        if not search
        or search in f"{room['id']} {room['title']} {room['streamer']} {room['state']}".casefold()
    ]
    found.sort(key=lambda room: -1 if room[sort] is None else room[sort], reverse=descending)
    return {
        "total": len(found),
        "page_size": ROWS,
        "rows": found[offset : offset + ROWS],
        "states": Counter(room["state"] for room in rooms),
        "viewers": sum(room["viewers"] or 0 for room in rooms),
    }
