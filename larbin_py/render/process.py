"""Chromium's process: how it is confined, and how it is made to end with us."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from larbin_py.conf.settings import Settings
from larbin_py.errors import UsageError

_PROGRAMS = (
    "chromium-headless-shell",  # It has no windows or profiles to keep up, and takes a third less time.
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_PROFILE_PREFIX = "larbin-browser-"
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "FONTCONFIG_FILE", "TZ")  # The rest may hold secrets.
_NOBODY = 65534
_HEAP_MB, _PROCESS_MB = 512, 1536
_UNUSED_FEATURES = (
    # Each of these would give a page a new process or frame, where the last page's will do.
    "BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess",
    "Prerender2,NetworkTimeServiceQuerying,OptimizationHints,MediaRouter,Translate,Reporting",
    "AutofillServerCommunication,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
)
_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    # What is not intercepted finds no address, not even one that is written as a number.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--block-new-web-contents",
    "--deny-permission-prompts",
    "--blink-settings=imagesEnabled=false",
    "--no-pings",
    "--no-first-run",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-crash-reporter",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    "--disable-gpu",
    "--enable-begin-frame-control",  # With it, the headless shell draws no frame unless it is told to.
    "--disable-software-rasterizer",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    f"--disable-features={','.join(_UNUSED_FEATURES)}",
    f"--js-flags=--max-old-space-size={_HEAP_MB}",
)
# Chromium reads commands from descriptor 3, and answers on 4.
_START = f'ulimit -d {_PROCESS_MB * 1024}; ulimit -c 0; exec "$@" 3<&0 4<&0 </dev/null'
# Its input is a pipe from us, which ends however we do.
_KEEP = 'read never; kill -s KILL -- "-$1"; rm -rf "$2" || { sleep 1; rm -rf "$2"; }'


class BrowserProcess:
    def __init__(self, settings: Settings, *, in_namespace: bool) -> None:
        """Raises UsageError if there is no browser, and OSError if it cannot be run."""
        command = [find_browser(settings.render_browser), *_FLAGS]
        if not settings.render_sandbox:
            command.append("--no-sandbox")
        if not settings.get_requisites:
            command.append("--disable-remote-fonts")
        _sweep_profiles(folder := _temporary_folder())
        profile = Path(tempfile.mkdtemp(prefix=_PROFILE_PREFIX, dir=folder))
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        with contextlib.ExitStack() as undo:
            undo.callback(shutil.rmtree, profile, ignore_errors=True)
            undo.callback(os.close, lock := os.open(profile, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._errors = undo.enter_context(tempfile.TemporaryFile())
            # Without a sandbox there is no need to, and the program may lie where only root can read it.
            user = _as_nobody(profile) if settings.render_sandbox else {}
            unshare = _without_network(user) if in_namespace else []
            self.is_cut_off = bool(unshare)  # from every network, by the system
            self.socket, theirs = socket.socketpair()
            undo.enter_context(self.socket)
            with theirs:
                self._browser = subprocess.Popen(
                    [*unshare, "sh", "-c", _START, "sh", *command, f"--user-data-dir={profile}"],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=self._errors,
                    cwd=profile,
                    env=inherited | {"HOME": str(profile), "TMPDIR": str(profile)},
                    start_new_session=True,
                    **user,
                )
            undo.callback(self._kill)
            self._keeper = subprocess.Popen(
                ["sh", "-c", _KEEP, "sh", str(self._browser.pid), str(profile)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._undo = undo.pop_all()

    def errors(self) -> str:
        """The start of what it has written to standard error."""
        return os.pread(self._errors.fileno(), 20_000, 0).decode(errors="replace")

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._browser.pid, signal.SIGKILL)
        self._browser.wait()

    def close(self) -> None:
        self._keeper.communicate(b"\n")  # A fork of the calling program may hold the pipe open.
        self._undo.close()


def find_browser(named: Path | None) -> str:
    if named and not shutil.which(named):
        raise UsageError(f"renderBrowser: {named} is not a program that can be run")
    if found := next(filter(None, map(shutil.which, [str(named)] if named else _PROGRAMS)), None):
        return os.path.abspath(found)
    raise UsageError(
        "rendering needs Chromium, which was not found. Install it, as with "
        "`apt install chromium-headless-shell`, or name it with `renderBrowser PATH`"
    )


def _as_nobody(profile: Path) -> dict[str, Any]:
    """Chromium's sandbox does not work for root. Returns arguments for Popen."""
    if os.geteuid() == 0:
        with contextlib.suppress(OSError):  # A user namespace may have no other user.
            os.chown(profile, _NOBODY, _NOBODY)
            return {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
    return {}


def _without_network(user: dict[str, Any]) -> list[str]:
    """The start of a command that runs in an empty network namespace, if the system allows it."""
    command = ["unshare", f"--map-user={_NOBODY}", f"--map-group={_NOBODY}", "--net"]
    try:
        # The sandbox makes a user namespace within this one.
        trial = subprocess.run([*command, "unshare", "--map-root-user", "true"], capture_output=True, **user)
    except OSError:
        return []
    return [] if trial.returncode else command


def _temporary_folder() -> Path:
    """Root's own may be closed to the user that its browser runs as."""
    folder = Path(tempfile.gettempdir())
    is_open = all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))
    return folder if is_open or os.geteuid() else Path("/tmp")


def _sweep_profiles(folder: Path) -> None:
    """Those that a power cut left behind. One that is in use is locked, unless it has only just been made."""
    for profile in folder.glob(f"{_PROFILE_PREFIX}*"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as undo:
            undo.callback(os.close, lock := os.open(profile, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.listdir(lock) or os.fstat(lock).st_mtime < time.time() - 60:
                shutil.rmtree(profile)
