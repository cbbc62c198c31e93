"""Grants as S3's request headers."""

import re
from collections import defaultdict
from collections.abc import Iterable

from reelastic.spec.locations import Grant

_GROUPS = {
    "AllUsers": "http://acs.amazonaws.com/groups/global/AllUsers",
    "AuthenticatedUsers": "http://acs.amazonaws.com/groups/global/AuthenticatedUsers",
    "LogDelivery": "http://acs.amazonaws.com/groups/s3/LogDelivery",
}


def grants(wanted: Iterable[Grant]) -> dict[str, str]:
    """Raises ValueError, with a sentence for users, for a grantee that S3 cannot have."""
    grantees = defaultdict(list)
    for grant in dict.fromkeys(wanted):
        grantees[f"Grant{grant.permission}"].append(_grantee(grant))
    return {header: ", ".join(names) for header, names in grantees.items()}


def _grantee(grant: Grant) -> str:
    kind: str = grant.grantee_type
    name = grant.grantee
    if kind == "group":
        kind, name = "uri", _GROUPS.get(name, "")
    # A quote or a comma would end this grant and begin another.
    if not re.fullmatch(r"[\w.+'@:/-]+", name, re.ASCII):
        raise ValueError("A Grantee in the pipeline's Permissions is not valid.")
    return f'{kind}="{name}"'
