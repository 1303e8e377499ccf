"""Shows that the test of ways out can fail: from a plain Chromium, its pages do reach the listeners.

    python -m tests.bench.ways_out

It needs root and chromium.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import ways_out


def main():
    if "--inside" not in sys.argv:
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, "-m", __spec__.name, "--inside"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(ways_out.Listeners(Path(folder))) as listeners,
        ways_out.serve(1) as web,
        sync_playwright() as playwright,
    ):
        # A browser preconnects and prefetches only for a profile that is not private.
        browser = playwright.chromium.launch_persistent_context(
            folder, executable_path=shutil.which("chromium"), args=["--no-proxy-server"]
        )
        for path in ways_out.PAGES:
            tab = browser.new_page()
            tab.goto(web.url(path), wait_until="commit")
            tab.wait_for_timeout(20_000 if path == "/ways" else 3000)
            tab.close(run_before_unload=True)
        reached = listeners.reached()
    # A name that is only looked up shows at the name server.
    missed = {*ways_out.WAYS, "dns"} - {"dnsPrefetch"} - reached
    print(
        f"Reached by {len(reached)} ways: {' '.join(sorted(reached))}\nNot by: {' '.join(sorted(missed)) or 'none'}"
    )
    raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
