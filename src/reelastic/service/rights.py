"""What an access key may do, and in which buckets and prefixes."""

from collections.abc import Collection
from hashlib import sha256

from reelastic.db.keys import AccessKey
from reelastic.refusals import ApiError, Refusal, invalid
from reelastic.spec.scope import Area, Scope, climbs

READ_METRICS = "ReadMetrics"

_EVERYWHERE = "*"


def may(key: AccessKey, action: str, pipeline_id: str | None = None) -> bool:
    return (key.actions is None or action in key.actions) and (
        key.pipelines is None or pipeline_id is None or pipeline_id in key.pipelines
    )


def require(
    key: AccessKey, action: str, resource: str = "*", pipeline_id: str | None = None
) -> None:
    if not may(key, action, pipeline_id):
        named = action if ":" in action else f"elastictranscoder:{action}"
        raise ApiError(Refusal.NOT_ALLOWED, key=key.id, action=named, resource=resource)


def sees(key: AccessKey, queue_id: str) -> bool:
    """Jobs in other queues are answered for as if they did not exist."""
    return key.pipelines is None or queue_id in key.pipelines


def idempotency_digest(queue_id: str, digest: bytes) -> bytes:
    """An idempotency key holds in one queue, so that it can neither block nor reveal another's."""
    return sha256(queue_id.encode() + b"\0" + digest).digest()[:16]


def parse_scope(read: Collection[str], write: Collection[str]) -> Scope | None:
    """None, which allows every file, where nothing is named or all may be written."""
    if not (read or write) or _EVERYWHERE in write:
        return None
    scope = Scope(tuple(map(_area, read)), tuple(map(_area, write)))
    if any("://" in area.bucket for area in scope.write):
        raise invalid("A web server can only be read from; give its URL with --read.")
    return scope


def _area(text: str) -> Area:
    """A prefix is a whole folder, so that `media/acme` gives nothing of `media/acme-2`."""
    plain = text.removesuffix("/*")
    if plain.lower().startswith(("http://", "https://")):
        from reelastic.outbound import url_location

        where = url_location(plain)
        bucket, prefix, usable = where.bucket, where.key, where.bucket != "http://"
        usable &= "?" not in plain
    else:
        bucket, _, prefix = plain.removeprefix("s3://").partition("/")
        usable = bool(bucket) and ":" not in bucket
    prefix = prefix and prefix.removesuffix("/") + "/"
    odd = {"", "."}.intersection(prefix.split("/")[:-1]) or climbs(f"{bucket}/{prefix}")
    if not usable or odd or "*" in plain or not plain.isprintable():
        raise invalid(
            "Name files as BUCKET, BUCKET/FOLDER or https://HOST/FOLDER, with no wildcard, query, "
            "`..` or `//`."
        )
    return Area(bucket, prefix)
