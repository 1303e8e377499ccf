import contextlib
import random

import pytest

from larbin_py.content.pdf import UnreadablePdf, pdf_text


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for lines in pages:
        text = "BT /F 12 Tf 14 TL 20 200 Td " + " ".join(f"({line})'" for line in lines) + " ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]{font}/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(text)}>>stream\n{text}\nendstream")
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def test_lines_and_pages_are_kept_and_split_words_are_joined():
    assert pdf_text(pdf(["Tides", "and har-", "bours"], [], ["Knots"])) == "Tides\nand harbours\n\nKnots"


def test_a_locked_or_damaged_file_names_its_cause():
    lock = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    with pytest.raises(UnreadablePdf, match="password"):
        pdf_text(pdf(["Tides"], trailer=lock))
    for body in (b"", b"%PDF-1.4 and no more"):
        with pytest.raises(UnreadablePdf, match="damaged"):
            pdf_text(body)


def test_no_damage_raises_anything_else():
    chance, read = random.Random(1), []
    for _ in range(200):
        body = bytearray(pdf(["Tides"], ["Knots"]))
        for _ in range(3):
            body[chance.randrange(len(body))] = chance.randrange(256)
        with contextlib.suppress(UnreadablePdf):
            read.append(pdf_text(bytes(body)))
    assert 0 < len(read) < 200
