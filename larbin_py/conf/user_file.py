"""The files that operators write."""

from pathlib import Path

from larbin_py.errors import UsageError
from larbin_py.web.textstream import TextStream


def read_user_bytes(file: Path, megabytes: int, if_larger: str) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(megabytes * 10**6 + 1)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if len(data) > megabytes * 10**6:
        raise UsageError(f"{file} is over {megabytes} MB, {if_larger}")
    return data


def read_user_file(file: Path, megabytes: int, if_larger: str) -> str:
    """Its text, with "\\n" for every line end."""
    stream = TextStream()
    text = stream.decode(read_user_bytes(file, megabytes, if_larger), final=True)
    return "\n" * (stream.first_line - 1) + text
