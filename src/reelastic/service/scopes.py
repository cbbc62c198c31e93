"""Reads the buckets and prefixes that an operator gives a key."""

from collections.abc import Collection

from reelastic.refusals import invalid
from reelastic.spec.scope import Area, Scope, climbs

EVERYWHERE = "*"


def parse_scope(read: Collection[str], write: Collection[str]) -> Scope | None:
    """None, which allows every file, where nothing is named or all may be written."""
    if not (read or write) or EVERYWHERE in write:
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
