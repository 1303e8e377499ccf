"""The connection to the server: two scripts, called in pipelines, on one server or on Redis Cluster."""

import contextlib
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from larbin_py.errors import UsageError

try:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry
except ImportError:
    raise UsageError("the cluster key needs redis-py: install larbin-py with its `cluster` extra") from None

PARTITIONS = 64  # part of the format: it decides where each host's URLs are
TIMEOUT = 1.0
_PARTITION_KEYS = ("seen", "lease", "fence", "urgent", "queue")
_CRAWL_KEYS = ("crawl", "nodes", "beats", "rules", "talk")
Json = dict[str, Any]


class ServerTrouble(Exception):
    """The server cannot be used just now."""


def partition_of(host: str) -> int:
    return zlib.crc32(host.encode()) % PARTITIONS


class Server:
    def __init__(self, url: str, name: str) -> None:
        self._url = re.sub("^valkey", "redis", url)
        self._client: Any = None
        self._scripts: dict[str, str] = {}
        # What is in braces picks the slot, so a script's keys are always on one shard.
        tag = re.sub("[{}]", "_", name)
        self._crawl_keys = [f"larbin:{{{tag}}}:{key}" for key in _CRAWL_KEYS]
        self._keys = [
            [f"larbin:{{{tag}:{part}}}:{key}" for key in _PARTITION_KEYS] for part in range(PARTITIONS)
        ]

    def connect(self) -> None:
        """Raises UsageError for a server that could lose the crawl, or that turns us away."""
        self.close()
        options = {"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT, "protocol": 2}
        with self._as_trouble():
            try:
                self._client = redis.Redis.from_url(self._url, retry=Retry(NoBackoff(), 0), **options)
            except (ValueError, TypeError):
                raise UsageError(
                    "cluster: write the URL as redis://[USER:PASSWORD@]HOST:PORT or rediss://..."
                ) from None
            infos = [self._client.info()]
            if infos[0].get("cluster_enabled"):
                self._client.close()
                self._client = redis.RedisCluster.from_url(self._url, retry=Retry(NoBackoff(), 0), **options)
                infos = [self._client.info(target_nodes=node) for node in self._client.get_primaries()]
            for info in infos:
                _check_settings(info)
            for name in ("exchange", "heartbeat"):
                self._scripts[name] = self._client.script_load(
                    Path(__file__).with_name(f"{name}.lua").read_text()
                )

    def exchange(self, asks: dict[int, Json]) -> dict[int, Json]:
        calls = [("exchange", self._keys[part], ask) for part, ask in asks.items()]
        return dict(zip(asks, self._run(calls), strict=True))

    def heartbeat(self, ask: Json) -> Json:
        return self._run([("heartbeat", self._crawl_keys, ask)])[0]

    def forget(self) -> None:
        with self._as_trouble():
            for keys in (*self._keys, self._crawl_keys):
                self._client.unlink(*keys)

    def _run(self, calls: list[tuple[str, list[str], Json]]) -> list[Json]:
        with self._as_trouble():
            pipeline = self._client.pipeline(transaction=False)
            for script, keys, ask in calls:
                pipeline.execute_command("EVALSHA", self._scripts[script], len(keys), *keys, json.dumps(ask))
            return [json.loads(answer) for answer in pipeline.execute()]

    @contextlib.contextmanager
    def _as_trouble(self) -> Iterator[None]:
        try:
            yield
        except (redis.AuthenticationError, redis.exceptions.NoPermissionError) as error:
            raise UsageError(f"cluster: the server refuses these credentials: {_cause(error)}") from None
        except redis.exceptions.OutOfMemoryError:
            raise ServerTrouble("the cluster's server is full; raise its maxmemory") from None
        except (redis.RedisError, redis.exceptions.RedisClusterException, OSError) as error:
            raise ServerTrouble(f"the cluster's server cannot be used: {_cause(error)}") from None

    def close(self) -> None:
        if self._client:
            with contextlib.suppress(redis.RedisError, OSError):
                self._client.close()


def _cause(error: Exception) -> str:
    return str(error).rpartition("caused error: ")[2][:200].rstrip(".")


def _check_settings(info: Json) -> None:
    """By INFO, since hosted servers often refuse CONFIG."""
    if info.get("loading"):
        raise ServerTrouble("the cluster's server is still loading its data")
    if int(str(info["redis_version"]).partition(".")[0]) < 7:
        raise UsageError(f"cluster: the server is Redis {info['redis_version']}; it must be 7.0 or later")
    if (policy := info["maxmemory_policy"]) != "noeviction":
        raise UsageError(
            f"cluster: the server could evict the crawl; set its maxmemory-policy to noeviction, not {policy}"
        )
    if not info["aof_enabled"]:
        raise UsageError(
            "cluster: the server would forget the crawl if it restarted; set its appendonly to yes"
        )
