"""The crawl folders that a call names."""

from collections.abc import Sequence
from pathlib import Path

from larbin_py.state.folder import CrawlFolder


def crawl_folders(named: Sequence[Path]) -> list[CrawlFolder]:
    """Each once. A folder that holds a cluster's node-*/ folders stands for them too."""
    folders: list[CrawlFolder] = []
    paths: Sequence[Path | None] = named
    for path in paths or [None]:
        for root in [path] if path else [Path(), Path("crawl")]:
            nodes = [node for node in sorted(root.glob("node-*")) if CrawlFolder(node).holds_crawl()]
            if roots := [root] * CrawlFolder(root).holds_crawl() + nodes:
                folders += map(CrawlFolder.find, roots)
                break
        else:
            folders.append(CrawlFolder.find(path))
    return list({folder.path.resolve(): folder for folder in folders}.values())
