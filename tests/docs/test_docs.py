import re

from larbin_py.cli.main import larbin
from tests.docs.tables import DOCS, pages


def test_the_tables_are_those_of_the_code():
    for file, text in pages():
        assert file.read_text() == text, "run: python -m tests.docs.tables"


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    options = [
        option
        for command in larbin.commands.values()
        for option in command.params
        if not getattr(option, "hidden", True)
    ]
    assert [name for name in larbin.commands if f"larbin {name}" not in manual] == []
    assert [
        option.opts for option in options if not any(re.search(rf"{flag}\b", manual) for flag in option.opts)
    ] == []


def test_links_between_pages_lead_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
