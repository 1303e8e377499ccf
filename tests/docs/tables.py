"""The tables in the manual that come from the code. `python -m tests.docs.tables` rewrites them."""

from pathlib import Path

from larbin_py.conf.settings import ENDING_DEFAULTS, KEYS, SECTIONS, Settings
from larbin_py.conf.show import value_text
from larbin_py.outcomes import MEANINGS

DOCS = Path(__file__).parents[2] / "docs"
MARK = "<!-- The rest is made by `python -m tests.docs.tables`. -->\n"


def default_of(attribute):
    if attribute == "ip_wait_duration":
        return "as `waitDuration`"
    key, jobs_by_value = KEYS[attribute], {}
    for job in ("run", "crawl", "fetch", "mirror"):
        value = (
            "DIR/.larbin"
            if (job, attribute) == ("mirror", "crawl_dir")
            else getattr(Settings(job), attribute)
        )
        jobs_by_value.setdefault(value_text(key, value), []).append(job)
    (usual, _), *others = jobs_by_value.items()
    special = [
        f"{'with `exitAtEnd`' if attribute in ENDING_DEFAULTS else ', '.join(jobs)}: `{value}`"
        for value, jobs in others
    ]
    return "; ".join([f"`{usual}`" if usual else "", *special])


def keys():
    lines = []
    for section in SECTIONS:
        lines += ["", f"## {section.__doc__}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        for attribute in filter(KEYS.get, vars(section)):
            key = KEYS[attribute]
            call = f"`{key.name} {key.form}".strip() + "`" + " (repeatable)" * (key.shape == "repeated")
            lines.append(f"| {call} | {default_of(attribute)} | {key.meaning} |")
    return lines


def outcomes():
    rows = [f"| `{name}` | {meaning} | {advice} |" for name, (meaning, advice) in MEANINGS.items()]
    return ["", "| Outcome | Meaning | What to do |", "|---|---|---|", *rows]


def pages():
    """Each page, as it should be."""
    for name, table in (("conf.md", keys), ("outcomes.md", outcomes)):
        yield DOCS / name, (DOCS / name).read_text().partition(MARK)[0] + MARK + "\n".join(table()) + "\n"


if __name__ == "__main__":
    for file, text in pages():
        file.write_text(text)
