"""An S3 server on loopback, and an environment in which boto3 can reach no other."""

import contextlib
import subprocess
import sys

import boto3
from botocore.config import Config

from tests.support.larbin import wait_for
from tests.support.mirror import accepts
from tests.support.web import free_port

KEY, SECRET = "AKIADUMMYDUMMYDUMMY1", "dummy-secret-not-to-be-shown"


def environment(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/dev/null",
        "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    }


def client(endpoint):
    session = boto3.Session(KEY, SECRET, region_name="us-east-1")
    return session.client("s3", endpoint_url=endpoint, config=Config(proxies={}))


@contextlib.contextmanager
def moto_server():
    """Gives its URL."""
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port := free_port())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: accepts(port), "moto", seconds=90)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
