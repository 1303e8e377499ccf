"""For a crawl's summary: what it saw and did not take, why, and what to type to get it."""

import math
import shlex
from collections import Counter

from larbin_py.control.requeue import id_ranges
from larbin_py.frontier.entry import PAGE
from larbin_py.frontier.links import Links
from larbin_py.frontier.scheduler import Scheduler
from larbin_py.outcomes import OUT_OF_SCOPE, TRAPS, Outcome
from larbin_py.readers.pages import NOFOLLOW
from larbin_py.scope.beneath import BeneathScope, place_of
from larbin_py.text import count_of
from larbin_py.web.urls import origin_of

# The reason and the remedy.
_WORDS: dict[Outcome, tuple[str, str]] = {
    "tooDeep": ("past the depth limit", "Raise --depth."),
    "excluded": ("by --include or --exclude", "Run it again without them."),
    "forbiddenExtension": ("by forbiddenExtensions", "Run it again with -s 'forbiddenExtensions end'."),
    "forbiddenCGI": ("with a query", "Run it again with -s getCGI."),
    "outSite": ("on other hosts", "Run it again with -s 'noExternalLinks no lockSite no'."),
    "outOfScope": ("outside limitToDomain", "Add their domain to it."),
    "logsOut": ("that would log out or act in your name", "`larbin fetch` takes any URL that you name."),
}
_MOST_PLACES = 3


def left_out_lines(scheduler: Scheduler, scope: BeneathScope) -> list[str]:
    ledger, beneath = scheduler.ledger, scope.beneath
    counts: Counter[Outcome] = Counter()
    examples: dict[Outcome, str] = {}
    folders: Counter[str] = Counter()  # of the links on this site, by the nearest folder above the start
    origins: dict[str, str] = {}  # how the site spells each of those
    other_sites: Counter[str] = Counter()
    for row in ledger.refusals(ledger.earlier_ids, ledger.last_id, OUT_OF_SCOPE - TRAPS):
        # It may have been taken since, by another way or under other settings.
        if not row.refusal or row.kind != PAGE or not scheduler.unknown([row.url]):
            continue
        if row.refusal != "outOfScope" or not beneath.refused(Links([row.url])):
            counts[row.refusal] += 1
            examples.setdefault(row.refusal, row.url)
        elif beneath.has_host(row.url):
            folders[folder := _shared_folder(place_of(row.url), beneath.tops)] += 1
            origins.setdefault(folder, origin_of(row.url))
        else:
            other_sites[origin_of(row.url)] += 1

    lines = []
    if folders:
        lines.append(f"  {count_of(folders.total(), 'link')} out of scope: elsewhere on this site.")
        for folder in sorted(folders, key=len, reverse=True)[-_MOST_PLACES:]:
            taken = sum(count for other, count in folders.items() if other.startswith(folder))
            url = f"{origins[folder]}/{folder.partition('/')[2]}"
            lines.append(f"    To take {taken:,}: larbin crawl {shlex.quote(url)}")
    if other_sites:
        lines.append(f"  {count_of(other_sites.total(), 'link')} out of scope: on other sites.")
        for origin, count in other_sites.most_common(_MOST_PLACES):
            lines.append(f"    To take {count:,}: larbin crawl {shlex.quote(origin[:300] + '/')}")
    for outcome, count in counts.most_common():
        reason, remedy = _WORDS[outcome]
        lines += [f"  {count_of(count, 'link')} {reason}, such as {examples[outcome][:300]}", f"    {remedy}"]
    lines += _nofollow_lines(scheduler)
    if scheduler.outcomes["success"] and not scope.settings.get_requisites:
        lines.append("  Any images, styles and scripts. To take them, add --requisites --scratch.")
    return ["Left out:", *lines] if lines else []


def _shared_folder(place: str, tops: tuple[str, ...]) -> str:
    above = (top[: at + 1] for top in tops for at, character in enumerate(top) if character == "/")
    return max(filter(f"{place}/".startswith, above), key=len)


def _nofollow_lines(scheduler: Scheduler) -> list[str]:
    count, example = 0, ""
    for after, up_to in id_ranges(scheduler.ledger):
        for entry, ending in scheduler.ledger.ended(after, up_to, ["success"], math.inf):
            if ending.detail == NOFOLLOW:
                count, example = count + 1, example or entry.url
    lines = [
        f"  The links of {count_of(count, 'page')} marked nofollow, such as {example[:300]}",
        "    With the owner's consent, add --ignore-robots --scratch.",
    ]
    return lines if count else []
