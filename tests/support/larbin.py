"""Runs the real command in a folder of its own, and reads what it stored."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from larbin_py.errors import LarbinError
from larbin_py.status.control_line import ControlLine

COMMAND = [sys.executable, "-m", "larbin_py"]
_JOBS = ("run", "crawl", "fetch", "mirror", "rooms")
Record = namedtuple("Record", "kind url headers status content file offset")


def wait_for(condition, what="the condition", seconds=30):
    """The bound is only there to end a test that has gone wrong."""
    until = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < until, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Larbin:
    def __init__(self, folder, dns):
        self.folder, self.dns = folder, dns
        self.env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        self.command = COMMAND
        self._processes = []

    def move_clock(self, seconds):
        """For the commands that are started from now on."""
        clock = f"import time; now = time.time; time.time = lambda: now() + {seconds}"
        self.command = [sys.executable, "-c", f"{clock}; import larbin_py.__main__"]

    def _call(self, arguments):
        arguments = [str(argument) for argument in arguments]
        if arguments and arguments[0] in _JOBS:  # so that no name is ever asked of another server
            arguments[1:1] = ["-s", f"dnsServers {self.dns.endpoint} end"]
        return [*self.command, *arguments]

    def __call__(self, *arguments, expect=0, input=None, timeout=90, **options):
        """Run a command to its end. `expect` is its exit status, or None for any."""
        done = subprocess.run(
            self._call(arguments),
            cwd=self.folder,
            env=self.env,
            input=input or "",
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
            **options,
        )
        assert "Traceback" not in done.stderr or "callback failed" in done.stderr, done.stderr
        assert expect is None or done.returncode == expect, f"exit {done.returncode}: {done.stderr}"
        return done

    def spawn(self, *arguments, **options):
        """Start a command. Its standard error goes to `process.errors`, a path."""
        errors = self.folder / f"stderr-{len(self._processes)}.txt"
        with errors.open("wb") as stream:
            options = {"stdin": subprocess.DEVNULL, "stderr": stream} | options
            process = subprocess.Popen(self._call(arguments), cwd=self.folder, env=self.env, **options)
        process.errors = errors
        self._processes.append(process)
        return process

    def write_conf(self, *lines):
        """A quick, quiet daemon that may crawl loopback; the lines add to that or replace it."""
        base = ["From test@example.org", "httpPort 0", "waitDuration 0", "retryWait 0.05", "retries 2"]
        base += ["minFreeDisk 1M"] + ["allowAddresses 127.0.0.0/8 ::1 end"] * ("#guarded" not in lines)
        (self.folder / "larbin.conf").write_text("\n".join([*base, *lines, ""]))

    def crawl_all(self, *conf_lines, **options):
        """Run the daemon until nothing is left, and return its log by URL."""
        self.write_conf("exitAtEnd", *conf_lines)
        self("run", **options)
        return self.by_url()

    def daemon(self, *conf_lines, **options):
        """Start the daemon, and return its process once it answers."""
        self.write_conf(*conf_lines)
        return self.until_up(self.spawn("run", **options))

    def until_up(self, process, within="."):
        wait_for(lambda: process.poll() is not None or self.status(within), "the daemon to start")
        assert process.poll() is None, process.errors.read_text()
        return process

    def status(self, within="."):
        """As `status --json`, but with no process to start. None if nothing runs."""
        try:
            line = ControlLine(self.folder / within / "state" / "control.sock")
        except LarbinError:
            return None
        try:
            return line.ask("status")
        except LarbinError:
            return None
        finally:
            line.close()

    def line(self, within="."):
        return contextlib.closing(ControlLine(self.folder / within / "state" / "control.sock"))

    def ask(self, action, within=".", **arguments):
        """What a command would ask of the running crawl."""
        with self.line(within) as line:
            return line.ask(action, **arguments)

    def view(self, name, within=".", **arguments):
        return self.ask("view", within, name=name, arguments=arguments)

    def log(self, within="."):
        file = self.folder / within / "crawl.jsonl"
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    def by_url(self, within="."):
        return {line["url"]: line for line in self.log(within)}

    def outcomes(self, within="."):
        return {line["url"]: line["outcome"] for line in self.log(within)}

    def records(self, *kinds, within="."):
        """Of the finished WARC files; by default the responses."""
        files = sorted((self.folder / within).glob("warc/*.warc.gz"))
        return [
            record for file in files for record in read_warc(file) if record.kind in (kinds or ["response"])
        ]

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        for process in self._processes:
            assert "Traceback" not in (errors := process.errors.read_text()) or "callback failed" in errors, (
                errors
            )


def read_warc(file: Path):
    with file.open("rb") as stream:
        records = ArchiveIterator(stream)
        for record in records:
            headers = dict(record.rec_headers.headers)
            status = record.http_headers and record.http_headers.get_statuscode()
            content = record.content_stream().read()
            url = headers.get("WARC-Target-URI")
            yield Record(record.rec_type, url, headers, status, content, file, records.get_record_offset())


def with_constants(**values):
    """The command, with constants changed so that a test can reach a limit: `package__module__NAME=value`."""
    lines = []
    for place, value in values.items():
        *path, name = place.split("__")
        module = ".".join(["larbin_py", *path])
        lines.append(f"import {module}; assert {module}.{name}; {module}.{name} = {value!r}")
    return [sys.executable, "-c", "\n".join([*lines, "import larbin_py.__main__"])]
