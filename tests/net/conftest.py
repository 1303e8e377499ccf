import os
import subprocess
import sys

import pytest


@pytest.fixture
def sealed(request, program):
    """True in a network and mount namespace of the test's own; False outside, once it has passed inside."""
    if "LARBIN_SEALED" in os.environ:
        return True
    unshare = [program("unshare"), "--net", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("needs root, for a network namespace")
    with_loopback = ["sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "-"]
    done = subprocess.run(
        [*unshare, *with_loopback, sys.executable, "-m", "pytest", request.node.nodeid],
        cwd=request.config.rootpath,
        env=os.environ | {"LARBIN_SEALED": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return False
