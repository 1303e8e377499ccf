"""Unpacks the folders that earlier releases wrote."""

import tarfile


def untar(file, folder):
    with tarfile.open(file) as archive:
        # Debian 12's Python has no filters, and later ones warn unless one is named.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
