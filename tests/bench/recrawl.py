"""What `recrawl` calls changed on real site software that nobody has touched. It needs root.

python -m tests.bench.recrawl [SITE...]
"""

import json
import subprocess
import sys
import tempfile
import time

from tests.support.larbin import COMMAND
from tests.support.real_sites import seal, serve

# A fresh DokuWiki says nofollow. Pages that edit, list or log in are left out, as a user would.
SETTINGS = (
    'ignoreRobots waitDuration 0 depthInSite 2 exclude "[?&](do|action|oldid)=|Special:|wp-(login|admin)"'
)


def exported(folder, *options):
    lines = subprocess.check_output([*COMMAND, "export", "-d", folder, "--content", "html", *options])
    return {line["url"]: line["digest"] for line in map(json.loads, lines.splitlines())}


def main():
    seal()
    for name in sys.argv[1:] or ("dokuwiki", "wordpress", "mediawiki"):
        with serve(name) as url, tempfile.TemporaryDirectory() as folder:
            subprocess.run([*COMMAND, "crawl", url, "-d", folder, "-s", SETTINGS], capture_output=True)
            before = exported(folder)
            time.sleep(10)
            since = time.time()
            subprocess.run([*COMMAND, "recrawl", "-d", folder], capture_output=True)
            other_bytes = exported(folder).items() - before.items()
            changed = list(exported(folder, "--since", str(since)))
            print(f"{name}: {len(before)} pages, {len(other_bytes)} with other bytes, {len(changed)} changed")
            print(*changed, sep="\n", flush=True)


if __name__ == "__main__":
    main()
