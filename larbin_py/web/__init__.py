"""URLs, links, robots.txt, sitemaps and listings: bytes in, values out, no I/O."""
