"""From a setting or a receipt to its archive."""

from functools import cache
from pathlib import Path

from larbin_py.outputs.archiving.folder import Folder
from larbin_py.outputs.archiving.place import Place
from larbin_py.outputs.archiving.receipts import ArchiveError


@cache
def place_at(archive: str, endpoint: str | None = None) -> Place:
    if not archive.startswith("s3://"):
        return Folder(Path(archive))
    try:
        from larbin_py.outputs.archiving.bucket import Bucket
    except ImportError:
        raise ArchiveError("S3 needs boto3: pip install 'larbin-py[s3]'") from None
    return Bucket(archive, endpoint)
