"""archiveTo with SeaweedFS, which is killed amid uploads, as is the crawler: `python -m tests.bench.archive`.

It needs `weed` on PATH, from conda-forge's seaweedfs.
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from botocore.exceptions import BotoCoreError, ClientError
from warcio.archiveiterator import ArchiveIterator

from tests.bench.harness import daemon, inside, start, status
from tests.support import s3
from tests.support.larbin import COMMAND, wait_for

ENDPOINT, KILLS = "http://127.0.0.1:8333", 3
CRAWL = daemon(200, "warcSize 20M bondWidth 10M archiveTo s3://crawls/test")


def start_server(client):
    def takes_writes():
        with contextlib.suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="crawls")
            return client.put_object(Bucket="crawls", Key="probe", Body=bytes(100_000))

    options = "-dir=weed -ip=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=500 -volume.max=50"
    # It takes its one account from the AWS_ variables.
    server = subprocess.Popen(["weed", "server", "-s3", *options.split()], stderr=subprocess.DEVNULL)
    wait_for(takes_writes, "SeaweedFS", seconds=120)
    return server


def uploads(client):
    return {each["UploadId"] for each in client.list_multipart_uploads(Bucket="crawls").get("Uploads", [])}


def kill_amid_an_upload(process, client):
    before = uploads(client)
    wait_for(lambda: uploads(client) - before, "an upload", seconds=120)
    process.kill()
    process.wait()


def archived_pages(client):
    """As another reader finds them, with the number of WARC files and of indexes."""
    keys = [each["Key"] for each in client.list_objects_v2(Bucket="crawls", Prefix="test/")["Contents"]]
    pages = Counter()
    for key in (key for key in keys if key.endswith(".gz")):
        for record in ArchiveIterator(io.BytesIO(client.get_object(Bucket="crawls", Key=key)["Body"].read())):
            if record.rec_type == "response" and record.http_headers.get_statuscode() == "200":
                pages[record.rec_headers["WARC-Target-URI"]] += 1
    return pages, Counter(Path(key).suffix for key in keys)


def trial(undo):
    os.environ.update(s3.environment(ENDPOINT))
    Path("weed").mkdir()
    undo.callback((server := start_server(client := s3.client(ENDPOINT))).kill)
    for _ in range(KILLS):
        undo.callback((crawler := start(CRAWL)).kill)
        kill_amid_an_upload(crawler, client)
    undo.callback((crawler := start(f"{CRAWL} -s 'exitAtEnd no'")).kill)
    kill_amid_an_upload(server, client)
    print("in the outage:", wait_for(lambda: (found := status()["archive"])["error"] and found, seconds=120))
    undo.callback(start_server(client).kill)
    wait_for(lambda: not status()["archive"]["waiting_files"], "the daemon to catch up", seconds=180)
    print("after it:", status()["archive"], "longest turn:", status()["longest_turn_s"])
    crawler.terminate()
    assert crawler.wait() == start(CRAWL).wait() == 0
    began = time.monotonic()
    rows = subprocess.check_output([*COMMAND, "export", "--content", "html"]).splitlines()
    seconds, exported = time.monotonic() - began, Counter(json.loads(row)["url"] for row in rows)
    archived, files = archived_pages(client)
    result = {
        "exported": len(exported),
        "exported_twice": exported.total() - len(exported),
        "archive_agrees": archived == exported,
        "in_the_archive": files,
        "left_here": len([*Path("warc").glob("larbin-*")]),
        "unfinished_uploads": len(uploads(client)),
        "export_s": round(seconds, 1),
    }
    Path("result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    if "--inside" in sys.argv:
        with contextlib.ExitStack() as undo:
            trial(undo)
    else:
        print(inside("broad --hosts 300", "tests.bench.archive", check="cat result.json"))
