"""What the benchmarks share."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from larbin_py.errors import LarbinError
from larbin_py.status.control_line import ControlLine

ROOT = Path(__file__).resolve().parents[2]
PYTHON = shlex.quote(sys.executable)
LARBIN = f"{PYTHON} -m larbin_py"
LOOPBACK = "-s 'allowAddresses 127.0.0.0/8 end'"


def daemon(sockets, more=""):
    """The command that crawls $SEEDS to the end, with WARC, checkpoints and the status page as by default."""
    conf = f"inputFile $SEEDS exitAtEnd From bench@example.org waitDuration 0 pagesConnexions {sockets} dnsConnexions 100"
    return f'{LARBIN} run {LOOPBACK} -s "{conf}" -s "{more}"'


def testweb(web, command, check="", *, quiet=True):
    """Run a command in the sealed web, and return what testweb says of it."""
    call = [sys.executable, "-m", "tests.bench.testweb", *web.split(), "--run", command, "--check", check]
    done = subprocess.run(
        call, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL if quiet else None, check=True
    )
    return json.loads(done.stdout)


def inside(web, module, *arguments, check=""):
    """Run a benchmark's own second half in the sealed web."""
    return testweb(
        web, shlex.join([sys.executable, "-m", module, "--inside", *map(str, arguments)]), check, quiet=False
    )


def start(command):
    return subprocess.Popen(["bash", "-c", f"exec {command}"], stderr=subprocess.DEVNULL)


def status(folder="."):
    try:
        line = ControlLine(Path(folder, "state/control.sock").absolute())
        figures = line.ask("status")
    except LarbinError:
        return None
    line.close()
    return figures
