import json

import pytest


@pytest.fixture
def exported(larbin):
    """The lines of `larbin export`, by URL."""

    def run(*arguments, **options):
        lines = [json.loads(line) for line in larbin("export", *arguments, **options).stdout.splitlines()]
        assert len({line["url"] for line in lines}) == len(lines)
        return {line["url"]: line for line in lines}

    return run


@pytest.fixture
def store(larbin, web):
    """Crawls these routes, each a seed, and follows no links."""

    def run(routes, *conf_lines):
        web.routes |= routes
        (larbin.folder / "urls").write_text("".join(f"{web.url(path)}\n" for path in routes))
        return larbin.crawl_all("inputFile urls", "followLinks no", "anyType", "retries 0", *conf_lines)

    return run
