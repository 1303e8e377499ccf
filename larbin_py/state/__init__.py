"""The crawl folder and its database: what survives a crash."""
