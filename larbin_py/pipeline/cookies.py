"""Each site's cookies, on their way out, on their way in, and along a redirect."""

from larbin_py.fetcher.messages import Field
from larbin_py.frontier.tickets import PageTicket, Ticket
from larbin_py.net.reply import Reply
from larbin_py.web.cookies import Jar
from larbin_py.web.urls import host_of


def fields(ticket: Ticket, now: float) -> list[Field]:
    site = ticket.site
    if isinstance(ticket, PageTicket) and ticket.entry.cookies:
        site.jar = site.jar or Jar()
        site.jar.adopt(ticket.entry.cookies, now)
        ticket.entry.cookies = ()
    cookies = site.jar and site.jar.header_for(ticket.url, now)
    return [(b"Cookie", cookies)] if cookies else []


def receive(ticket: Ticket, reply: Reply, now: float) -> None:
    jar = ticket.site.jar = ticket.site.jar or Jar()
    if jar.receive(ticket.url, reply.every(b"set-cookie"), now) and isinstance(ticket, PageTicket):
        ticket.entry.cookies_changed = True


def take_along(ticket: PageTicket, target: str) -> None:
    if ticket.site.jar and host_of(target) != ticket.site.host:
        ticket.entry.cookies = ticket.site.jar.shared_with(host_of(target))
