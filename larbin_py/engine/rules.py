"""All that is worked out from the settings. A reload makes a new one, or fails and changes nothing."""

import resource
import ssl
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from larbin_py.conf.cookie_file import load_cookies
from larbin_py.conf.settings import Settings
from larbin_py.engine.job import Job
from larbin_py.errors import UsageError, as_bad_settings
from larbin_py.fetcher.requests import EVERY_SITE, RequestWriter
from larbin_py.frontier.admission import Admission
from larbin_py.frontier.block_list import BlockList
from larbin_py.frontier.links import Links
from larbin_py.frontier.pace import Pace, read_paces
from larbin_py.frontier.policy import Policy
from larbin_py.net.client import Limits
from larbin_py.net.failure import Failure
from larbin_py.net.guard import Guard
from larbin_py.net.tls import TlsConfig
from larbin_py.state.folder import CrawlFolder
from larbin_py.web.urls import host_of

SPARE_DESCRIPTORS = 256
_OWN_DESCRIPTORS = 32  # for the database, outputs, the resolver and the operator
_DESCRIPTORS_A_REQUEST = 3  # its socket, and the files of a large body


class Rules:
    @as_bad_settings()
    def __init__(
        self,
        settings: Settings,
        job: Job,
        folder: CrawlFolder,
        more_hosts: Callable[[Settings], Iterable[str]] = lambda settings: (),
    ) -> None:
        """The address guard lets the job's typed hosts through, and `more_hosts`."""
        _check_paths(settings)
        if "%" in settings.source_address:
            raise UsageError("sourceAddress: the resolver cannot use an address with a zone")
        self.settings = settings
        self.renewed = partial(Rules, job=job, folder=folder, more_hosts=more_hosts)
        self.typed_hosts = sorted([*job.typed_hosts(settings), *more_hosts(settings)])
        self.guard = Guard(settings.allow_addresses, self.typed_hosts)
        self.scope = job.scope(settings)
        self.requests = RequestWriter(settings, job.accept_encoding, load_cookies(settings, self.typed_hosts))
        self.block_list = BlockList(
            [*filter(None, [settings.block_list]), *filter(Path.exists, [folder.block_list])]
        )
        self.tls = TlsConfig(
            verify=settings.tls_verify, legacy=settings.tls_legacy, ca_files=settings.ca_files
        )
        self.limits = Limits(
            sockets=_sockets_allowed(settings.pages_connexions),
            connect_timeout=settings.connect_timeout,
            read_timeout=settings.read_timeout,
            min_speed=settings.min_speed,
            total_timeout=settings.fetch_timeout,
            max_head=settings.max_header_size,
            max_body=settings.max_page_size,
        )
        self.admission = Admission(settings, self.block_list, self.guard, self.scope.queued_refusal)
        self.policy = Policy(
            settings,
            Pace(settings, self.block_list, read_paces(folder)),
            self.admission,
            self.limits.sockets,
            # `header *` would go out in plain text.
            falls_back_to_http=EVERY_SITE not in self.requests.sites_with_credentials,
        )

    def against_host(self, host: str, address: str) -> Failure | None:
        """For a request that the scheduler does not hand out. The address is "" if it is not known."""
        admission = self.admission
        return (
            admission.host_refusal(host)
            or admission.blocked(address)
            or admission.forbidden(host, address or host)
        )

    def against(self, url: str) -> Failure | None:
        """The rule that would turn down a link to the URL from anywhere."""
        host = host_of(url)
        return (
            self.admission.blocked(host)
            or self.admission.forbidden(host, host)
            or self.scope.refusal(Links([url]))
        )


def _check_paths(settings: Settings) -> None:
    for path in settings.input_files:
        if not path.is_file():
            raise UsageError(f"inputFile: {path} is not a file")
    if settings.input_dir and not settings.input_dir.is_dir():
        raise UsageError(f"inputDir: {settings.input_dir} is not a folder")
    for path in settings.ca_files:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
        except OSError:
            raise UsageError(f"caFile: {path} is not a readable file of PEM certificates") from None


def _sockets_allowed(wanted: int) -> int:
    """Raises this process's limit on descriptors as far as it may."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in (hard, wanted + SPARE_DESCRIPTORS):  # some systems refuse their own hard limit
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
        except ValueError, OSError:
            continue
        soft = limit
        break
    if soft == resource.RLIM_INFINITY:
        return wanted
    if soft < (fewest := _OWN_DESCRIPTORS + _DESCRIPTORS_A_REQUEST):
        raise UsageError(
            f"the limit on open files is {soft}, and {fewest} are needed; raise it with `ulimit -n`"
        )
    return min(wanted, max(soft - SPARE_DESCRIPTORS, (soft - _OWN_DESCRIPTORS) // _DESCRIPTORS_A_REQUEST))
