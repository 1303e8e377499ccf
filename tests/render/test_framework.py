"""A real framework, from Debian. `python -m tests.bench.rendering shown` tries those from npm."""

from pathlib import Path

import pytest

from tests.support.browser import data, script, texts
from tests.support.scripted_sites import ANGULARJS, article
from tests.support.web import reply

LIBRARY = Path("/usr/share/javascript/angular.js")


@pytest.mark.skipif(not LIBRARY.is_dir(), reason="needs libjs-angularjs")
def test_auto_gets_each_route_of_an_angularjs_app(larbin, web, profiles):
    articles = [
        article(number) | {"related": [{"id": (number + 1) % 3, "title": "Next"}]} for number in range(3)
    ]
    web.routes = {
        f"/{name}": script((LIBRARY / name).read_bytes())
        for name in ("angular.min.js", "angular-route.min.js")
    }
    web.routes |= {"/": reply(ANGULARJS)} | {f"/data/{one['id']}.json": data(one) for one in articles}
    larbin("crawl", "--render", web.url(), "-d", ".")
    found = texts(larbin)
    for one in articles:
        shown = " ".join([one["title"], *one["paragraphs"], "* Next"])
        assert found[web.url(f"/#!/articles/{one['id']}")].split() == shown.split()
    assert web.paths.count("/angular.min.js") == 1
