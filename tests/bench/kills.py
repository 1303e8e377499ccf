"""kill -9 at 20 random moments of one crawl: `python -m tests.bench.kills`."""

import random
import sys
import time

from tests.bench.harness import PYTHON, daemon, inside, start

if __name__ == "__main__":
    if "--inside" in sys.argv:
        for _ in range(20):
            process = start(command := daemon(200, "warcSize 50M"))
            time.sleep(random.uniform(0.2, 2.4))
            assert process.poll() is None, "the crawl ended before the last kill"
            process.kill()
            process.wait()
        sys.exit(start(command).wait())
    print(inside("broad --delay 50", "tests.bench.kills", check=f"{PYTHON} -m tests.bench.stored"))
