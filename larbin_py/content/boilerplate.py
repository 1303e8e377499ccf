"""The blocks of text that repeat across the pages of a site."""


class Boilerplate:
    """One serves any number of sites, in bounded memory."""

    def wants(self, url: str) -> bool:
        """Whether this page would add to what is known of its site."""
        return False
