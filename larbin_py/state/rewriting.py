"""Small files that are written whole."""

import shutil
from pathlib import Path

from larbin_py.state.folder import sync


def rewrite(file: Path, text: str) -> None:
    """A crash leaves the old text or the new. A link to the file stays a link."""
    file = file.resolve()
    draft = file.with_name(f"{file.name}.new")
    draft.write_text(text, encoding="utf-8")
    if file.exists():
        shutil.copymode(file, draft)
    sync(draft)
    draft.replace(file)
    sync(file.parent)
