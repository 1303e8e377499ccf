import os
import random
from datetime import UTC, datetime

import pytest

from larbin_py.web.dates import http_date, retry_after

FORMS = [
    "Sun, 06 Nov 1994 08:49:37 GMT",
    "Sunday, 06-Nov-94 08:49:37 GMT",
    "Sun Nov  6 08:49:37 1994",
    "Sun, 06 Nov 1994 09:49:37 +0100",
]


@pytest.mark.parametrize("text", FORMS)
def test_forms(text):
    assert http_date(text) == 784111777


@pytest.mark.parametrize(
    "text",
    [
        f"Sun, 06 Nov 1994 {'9' * 20}:49:37 GMT",
        f"Sun, 06 Nov 1994 08:49:37 +{'9' * 20}",
        "Sun, 99 Nov 1994 08:49:37 GMT",
        "Fri, 31 Dec 9999 23:59:59 -2300",
        "0",
    ],
)
def test_what_is_no_moment_is_none(text):
    assert http_date(text) is None


def test_any_value_gives_a_usable_time_or_none(rounds, tmp_path):
    rng = random.Random(1)
    junk = ["", *" ,:.-+\0²٣", "0", "99", "9999", "9" * 20, "nan", "Nov", "GMT"]
    for _ in range(rounds(5000)):
        text = rng.choice(FORMS)
        for _ in range(rng.randint(1, 4)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(junk) + text[at + rng.randrange(5) :]
        assert 0 <= retry_after(text, rng.choice([*FORMS, text]), 1e9) <= 1e9, text
        if (moment := http_date(text)) is not None:
            datetime.fromtimestamp(moment, UTC)
            os.utime(tmp_path, (moment, moment))
