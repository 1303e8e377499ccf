"""The small text files that operators write."""

import json
from pathlib import Path

from larbin_py.errors import UsageError


def read_user_file(file: Path, megabytes: int, if_larger: str) -> str:
    """UTF-8 or UTF-16, with or without a BOM. Other bytes become U+FFFD, which is fine in a comment."""
    try:
        with file.open("rb") as stream:
            data = stream.read(megabytes * 10**6 + 1)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if len(data) > megabytes * 10**6:
        raise UsageError(f"{file} is over {megabytes} MB, {if_larger}")
    return data.decode(json.detect_encoding(data), "replace")
