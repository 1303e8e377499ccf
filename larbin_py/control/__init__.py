"""The operator's hold on a running crawl: its figures, and the orders that it takes."""
