"""An archive in S3, or in a server that speaks its protocol."""

import base64
import contextlib
import errno
from collections.abc import Iterator
from hashlib import md5
from pathlib import Path
from urllib.parse import urlsplit

import boto3  # type: ignore[import-untyped]
from botocore import config, exceptions  # type: ignore[import-untyped]

from larbin_py.outputs.archiving.place import PIECE_SIZE, Place, pieces
from larbin_py.outputs.archiving.receipts import ArchiveError
from larbin_py.web.urls import without_login

_MAX_PARTS = 10_000
# The text of any other error may quote a header, or the output of a credential process.
_SAFE_TO_QUOTE = (
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
    exceptions.ConfigParseError,
)


class Bucket(Place):
    def __init__(self, url: str, endpoint: str | None) -> None:
        """With None for the endpoint, the AWS settings choose it."""
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = prefix and f"{prefix}/"
        options = config.Config(
            connect_timeout=10,
            retries={"mode": "standard"},
            ignore_configured_endpoint_urls=endpoint is not None,
            # Many servers lack the newer checksums, and all know Content-MD5.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._plain_errors():
            self._client = boto3.Session().client("s3", endpoint_url=endpoint or None, config=options)
        if not (urlsplit(used := self._client.meta.endpoint_url).hostname or "").endswith(".amazonaws.com"):
            self.endpoint = without_login(used)

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        server = self.endpoint or "S3"
        try:
            yield
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            code = error.response["Error"].get("Code", "")
            answer = f"{server} answered {status} {'' if code.isdigit() else code[:60]}".strip()
            if status == 404:
                raise FileNotFoundError(errno.ENOENT, answer) from None
            hint = "; check the credentials and what they allow" if status == 403 else ""
            raise ArchiveError(answer + hint) from None
        except _SAFE_TO_QUOTE as error:
            raise ArchiveError(str(error)) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise ArchiveError(f"no answer from {server} ({type(error).__name__})") from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise ArchiveError(f"{type(error).__name__}; check the AWS settings") from None

    def _object(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def size(self, name: str) -> int | None:
        with contextlib.suppress(FileNotFoundError), self._plain_errors():
            return int(self._client.head_object(**self._object(name))["ContentLength"])
        return None

    def read(self, name: str, offset: int, length: int) -> bytes:
        with self._plain_errors():
            try:
                found = self._client.get_object(
                    **self._object(name), Range=f"bytes={offset}-{offset + length - 1}"
                )
            except exceptions.ClientError as error:
                if error.response["Error"].get("Code") == "InvalidRange":
                    return b""
                raise
            return bytes(found["Body"].read())

    def add(self, file: Path) -> None:
        client, target = self._client, self._object(file.name)
        with self._plain_errors():
            self._drop_unfinished_uploads(target)
            upload = target | {"UploadId": client.create_multipart_upload(**target)["UploadId"]}
            parts = []
            for number, part in enumerate(_parts(file), 1):
                digest = base64.b64encode(_md5(part)).decode()
                sent = client.upload_part(**upload, PartNumber=number, Body=part, ContentMD5=digest)
                parts.append({"PartNumber": number, "ETag": sent["ETag"]})
            client.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts}, IfNoneMatch="*")

    def _drop_unfinished_uploads(self, target: dict[str, str]) -> None:
        """The parts that a kill left are billed until then. Credentials need not allow this."""
        with contextlib.suppress(exceptions.ClientError):
            listed = self._client.list_multipart_uploads(Bucket=self._bucket, Prefix=target["Key"])
            for upload in listed.get("Uploads", ()):
                if upload["Key"] == target["Key"]:
                    self._client.abort_multipart_upload(**target, UploadId=upload["UploadId"])

    def holds(self, file: Path) -> bool:
        """The ETag is the server's digest of the parts. Where it is not, as with KMS, all is read back."""
        with self._plain_errors():
            head = self._client.head_object(**self._object(file.name))
        digests = [_md5(part) for part in _parts(file)]
        expected = f"{_md5(b''.join(digests)).hex()}-{len(digests)}", file.stat().st_size
        return (head.get("ETag", "").strip('"'), head["ContentLength"]) == expected or super().holds(file)


def _parts(file: Path) -> Iterator[bytes]:
    size = file.stat().st_size
    return pieces(file, max(PIECE_SIZE, size // _MAX_PARTS + 1)) if size else iter([b""])


def _md5(data: bytes) -> bytes:
    return md5(data, usedforsecurity=False).digest()
