"""`archiveTo`: moving finished WARC files to S3 or a folder, and reading them there."""
