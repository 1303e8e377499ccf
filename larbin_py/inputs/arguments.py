"""SOURCE arguments: URLs, files of URLs, or - for standard input."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from larbin_py.errors import UsageError
from larbin_py.inputs.files import InputFile
from larbin_py.inputs.reader import parse_seed
from larbin_py.inputs.sources import Pipe, Source, Values
from larbin_py.web.urls import without_login

TYPED = "typed URLs"  # the name of the source for `startUrl` and for URLs on the command line
# A bare word that ends like this is a file that is missing, and must not be sent out as a host name.
_FILE_NAME = re.compile(
    r"[^:]*\.(txt|csv|tsv|jsonl?|ndjson|xml|gz|list|lst|urls|log|dat|zip|xls[xmb]?|ods|parquet|opml|html?)",
    re.IGNORECASE,
)


def sort_arguments(arguments: Iterable[str]) -> tuple[list[str], list[Path], list[Path | None]]:
    """Returns the URLs, the regular files and the pipes, where None is standard input."""
    urls: list[str] = []
    files: list[Path] = []
    pipes: list[Path | None] = []
    for argument in arguments:
        if argument == "-":
            pipes.append(None)
        elif "://" in argument:
            urls.append(argument)
        elif os.path.isfile(argument):
            Path(argument).open("rb").close()
            files.append(Path(argument))
        elif os.path.exists(argument) and not os.path.isdir(argument):
            pipes.append(Path(argument))
        elif _is_bare_host(argument):
            urls.append(argument)
        else:
            raise UsageError(f"{without_login(argument)} is neither a file nor a URL")
    return urls, files, pipes


def _is_bare_host(argument: str) -> bool:
    try:
        parse_seed(argument)
    except ValueError:
        return False
    return not _FILE_NAME.fullmatch(argument)


def typed_url(text: str) -> str:
    """The normal form of a URL that a job cannot do without."""
    try:
        return parse_seed(text).url
    except ValueError as error:
        raise UsageError(f"{without_login(text)}: {error}") from None


def pipe_name(path: Path | None) -> str:
    return str(path) if path else "standard input"


def sources_of(arguments: Iterable[str]) -> dict[str, Source]:
    """Each read from its start."""
    urls, files, pipes = sort_arguments(arguments)
    sources: dict[str, Source] = {TYPED: Values(urls)} if urls else {}
    sources |= {
        str(path).encode(errors="replace").decode(): InputFile(path, None, follow=False) for path in files
    }
    return sources | {pipe_name(path): Pipe(path) for path in pipes}
