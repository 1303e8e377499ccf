"""A real Redis or Valkey server on loopback."""

import shutil
import subprocess

import redis

from tests.support.larbin import wait_for
from tests.support.web import free_port


class RedisServer:
    def __init__(self, program, folder, *options):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--dir", str(folder)]
        self._command += ["--appendonly", "yes", "--save", "", *map(str, options)]
        self.client = redis.Redis(port=self.port, host="127.0.0.1", protocol=2, retry=None)
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis to start")

    def _answers(self):
        assert self._process.poll() is None
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.RedisError:
            return False

    def crash_point(self):
        """Marks how far the append-only file reaches, and returns a function that cuts it back to there."""
        (file,) = self.folder.glob("appendonlydir/*.incr.aof")
        copy = shutil.copy(file, self.folder / "crash-point")
        return lambda: shutil.copy(copy, file)

    def close(self):
        self._process.kill()
        self._process.wait()
