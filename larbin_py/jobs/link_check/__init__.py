"""`larbin crawl --broken-links`: crawl a site, note what each page links to, and then judge each link."""
