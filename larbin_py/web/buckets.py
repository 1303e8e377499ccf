"""The listings of S3 and of the stores that copy its interface: bytes in, entries out."""

import re
from collections.abc import Generator, Iterator
from urllib.parse import parse_qsl, quote, unquote_plus, urlencode
lazy from xml.etree import ElementTree

from larbin_py.web import html
from larbin_py.web.listings import TOO_LARGE, Listing, top_of

XML_TYPES = ("application/xml", "text/xml")
_KEYS_A_STEP = 500
# Nothing may come before the root, which also keeps out a DOCTYPE and its entities.
_BUCKET_START = re.compile(rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<ListBucketResult[\s>]")


def is_bucket(start: bytes) -> bool:
    return bool(_BUCKET_START.match(start))


def read_bucket(pieces: Iterator[bytes], url: str) -> Generator[None, None, Listing]:
    """One page of S3's ListObjects or ListObjectsV2. Paths start at the last slash of the URL's prefix."""
    bucket, query = top_of(url), dict(parse_qsl(url.partition("?")[2]))
    parser, size = ElementTree.XMLParser(), 0
    try:
        for piece in pieces:
            if (size := size + len(piece)) > html.MAX_PARSED_SIZE:
                return Listing(bucket, missed=TOO_LARGE)
            parser.feed(piece)
            yield
        page = parser.close()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        advice = "for keys with control characters, add encoding-type=url to the query"
        return Listing(bucket, missed=f"the bucket's listing is not valid XML ({error}); {advice}")

    def values(path: str) -> list[str]:
        texts = [element.text or "" for element in page.iterfind(f"{{*}}{path}")]
        return list(map(unquote_plus, texts)) if page.findtext("{*}EncodingType") == "url" else texts

    folder = "".join(query.get("prefix", "").rpartition("/")[:2])
    listing, keys = Listing(bucket + quote(folder), names_itself=True), values("Contents/{*}Key")
    if values("CommonPrefixes") and query.pop("delimiter", ""):  # asked without it, it lists them too
        listing.next_page = f"{bucket}?{urlencode(query, quote_via=quote)}"
        return listing
    yield from _add_keys(listing, keys, folder)
    if prefixes := values("CommonPrefixes/{*}Prefix"):
        listing.missed = f"the server does not list what is in {prefixes[0][:300]}"
    if page.findtext("{*}IsTruncated") == "true":
        if token := page.findtext("{*}NextContinuationToken"):
            position = {"list-type": "2", "continuation-token": token}
        else:
            position = {"marker": next(filter(None, [*values("NextMarker"), *keys[-1:]]), "")}
        if all(position.values()) and query | position != query:
            listing.next_page = f"{bucket}?{urlencode(query | position, quote_via=quote)}"
        else:
            listing.missed = "the server does not give the listing's next page; try the bucket's own address"
    listing.empty = not (keys or listing.next_page or listing.missed)
    return listing


def _add_keys(listing: Listing, keys: list[str], folder: str) -> Generator[None]:
    for count, key in enumerate(keys, 1):
        path = quote(key.removeprefix(folder))
        if not key.startswith(folder):
            listing.missed = "the server ignores `prefix`; try the bucket's own address"
        elif {".", ".."} & set(key.split("/")):
            listing.missed = f"no URL can name the key {key[:300]}"
        elif key.endswith("/"):
            listing.bare_folders.append(path)
        elif path:
            listing.entries[path] = listing.top + path
        if count % _KEYS_A_STEP == 0:
            yield
