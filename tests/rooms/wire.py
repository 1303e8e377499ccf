"""What the service sends, written apart from the collector's own code so that each checks the other."""

import json
import struct
import zlib

import brotli


def packet(body=b"", operation=5, version=0):
    if not isinstance(body, bytes):
        body = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
    return struct.pack(">IHHII", 16 + len(body), 16, version, operation, 0) + body


def batch(packets, version):
    plain = b"".join(packets)
    if not version:
        return plain
    return packet(zlib.compress(plain, 1) if version == 2 else brotli.compress(plain, quality=1), 5, version)


def frame(payload, opcode=2, final=True):
    size = len(payload)
    length = (
        bytes([size])
        if size < 126
        else b"\x7e" + size.to_bytes(2)
        if size < 65536
        else b"\x7f" + size.to_bytes(8)
    )
    return bytes([final << 7 | opcode]) + length + payload


def comment(text, *, user="T***", uid=0, sent=1800000000123, message_id="0" * 32, medal=(), lottery=0):
    """Of the size that real ones have, about 1.3 kB."""
    extra = {"send_from_me": False, "mode": 0, "color": 16777215, "dm_type": 0, "font_size": 25}
    extra |= {"player_mode": 1, "show_player_type": 0, "content": text, "user_hash": "169552957"}
    extra |= {"emoticon_unique": "", "bulge_display": 0, "recommend_score": 3, "main_state_dm_color": ""}
    extra |= {"direction": 0, "pk_direction": 0, "space_type": "", "space_url": "", "animation": {}}
    extra |= {"emots": None, "is_audited": False, "id_str": message_id, "icon": None, "show_reply": True}
    extra |= {"reply_mid": 0, "reply_uname": "", "reply_uname_color": "", "reply_is_mystery": False}
    face = "https://images.test/bfs/face/" + "5d2c92beb774a4bb30762538bb102d23670ae9c0.jpg"
    base = {"name": user, "face": face, "name_color": 0, "is_mystery": False, "risk_ctrl_info": None}
    base |= {
        "origin_info": {"name": user, "face": face},
        "official_info": {"role": 0, "title": "", "type": -1},
    }
    more = {
        "extra": json.dumps(extra, ensure_ascii=False, separators=(",", ":")),
        "mode": 0,
        "user": {"uid": uid, "base": base, "medal": None, "wealth": None, "guard": None},
    }
    style = [
        0,
        1,
        25,
        16777215,
        sent,
        42,
        0,
        "0a1b2c3d",
        0,
        lottery,
        0,
        "",
        0,
        "{}",
        "{}",
        more,
        {"not_show": 0},
        0,
    ]
    info = [style, text, [uid, user, 0, 0, 0, 10000, 1, ""], list(medal), [12, 0, 6406234, ">50000", 0]]
    info += [
        ["", ""],
        0,
        3,
        None,
        {"ts": sent // 1000, "ct": "5F0E6A1C"},
        0,
        0,
        None,
        None,
        0,
        105,
        [9],
        None,
    ]
    return {"cmd": "DANMU_MSG", "dm_v2": "", "info": info}


def viewers(online, ranked):
    return {
        "cmd": "ONLINE_RANK_COUNT",
        "data": {"count": ranked} | ({"online_count": online} if online else {}),
    }
