"""All that the settings decide for the scheduler. A reload brings a new one."""

from typing import NamedTuple

from larbin_py.conf.settings import Settings
from larbin_py.frontier.admission import Admission
from larbin_py.frontier.pace import Pace


class Policy(NamedTuple):
    settings: Settings
    pace: Pace
    admission: Admission
    sockets: int
    falls_back_to_http: bool = True  # for a seed that is a bare name
