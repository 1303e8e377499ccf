"""Pages as a Parquet file, a row group at a time."""

import contextlib
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from larbin_py.export.formats import Format, open_stream
from larbin_py.export.page import Page
from larbin_py.export.records import Records
from larbin_py.export.rows import Row

FORMAT_VERSION = "1"
GROUP_ROWS, GROUP_CHARACTERS = 10_000, 16_000_000
# All other fields are strings.
_TYPES = {
    "time": pyarrow.timestamp("ms", "UTC"),
    "status": pyarrow.int32(),
    "published": pyarrow.date32(),
    "noindex": pyarrow.bool_(),
    "truncated": pyarrow.bool_(),
    "rendered": pyarrow.bool_(),
}
_FEW_VALUES = ["status", "outcome", "type", "language", "author", "tag"]


class Parquet(Format):
    def __init__(self, writer: Any, records: Records) -> None:
        self._writer, self._records = writer, records
        self._has_dates = writer.schema.field("published").type == _TYPES["published"]
        self._group: list[dict[str, Any]] = []
        self._characters = 0

    def write(self, row: Row, page: Page | None) -> None:
        record = self._records.of(row, page)
        record["time"] = int(record["time"] * 1000)
        if self._has_dates and record["published"]:
            record["published"] = date.fromisoformat(record["published"])
        self._group.append(record)
        self._characters += sum(len(value) for value in record.values() if isinstance(value, str))
        if len(self._group) >= GROUP_ROWS or self._characters >= GROUP_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        if self._group:
            group = pyarrow.RecordBatch.from_pylist(self._group, self._writer.schema)
            self._group, self._characters = [], 0
            self._writer.write_batch(group)


@contextlib.contextmanager
def open_parquet(output: Path, records: Records) -> Iterator[Parquet]:
    """The options alone fix the schema. A failure leaves no file, as a part would pass for the whole."""
    types = {name: type for name, type in _TYPES.items() if name not in records.fields.selectors}
    columns = [(name, types.get(name, pyarrow.string())) for name in records.names]
    schema = pyarrow.schema(columns, {"larbin_format": FORMAT_VERSION})
    stream = open_stream(output)
    try:
        with (
            stream,
            pyarrow.parquet.ParquetWriter(
                stream, schema, compression="zstd", use_dictionary=_FEW_VALUES
            ) as writer,
        ):
            yield (parquet := Parquet(writer, records))
            parquet.flush()
    except BaseException:
        if output.is_file():
            output.unlink()
        raise
