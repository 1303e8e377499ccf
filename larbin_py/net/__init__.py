"""Sockets, TLS, DNS, proxies and HTTP. Knows nothing of crawling."""
