"""A pipeline's Permissions as the grant headers of S3."""

import re
from collections import defaultdict
from collections.abc import Iterable

from reelastic.model.pipeline import Permission

_GRANTS = {
    "Read": "GrantRead",
    "ReadAcp": "GrantReadACP",
    "WriteAcp": "GrantWriteACP",
    "FullControl": "GrantFullControl",
}
_GRANTEES = {"Canonical": "id", "Email": "emailAddress", "Group": "uri"}
_GROUPS = {
    "AllUsers": "http://acs.amazonaws.com/groups/global/AllUsers",
    "AuthenticatedUsers": "http://acs.amazonaws.com/groups/global/AuthenticatedUsers",
    "LogDelivery": "http://acs.amazonaws.com/groups/s3/LogDelivery",
}


def grants(permissions: Iterable[Permission]) -> dict[str, str]:
    """Raises ValueError, with a sentence for users, for a grantee that S3 cannot have."""
    grantees = defaultdict(list)
    for permission in permissions:
        for access in dict.fromkeys(permission.access or ()):
            grantees[_GRANTS[access]].append(_grantee(permission))
    return {header: ", ".join(names) for header, names in grantees.items()}


def _grantee(permission: Permission) -> str:
    kind, name = permission.grantee_type, permission.grantee or ""
    if kind == "Group":
        name = _GROUPS.get(name, "")
    # A quote or a comma would end this grant and begin another.
    if not kind or not re.fullmatch(r"[\w.+'@:/-]+", name, re.ASCII):
        raise ValueError("A Grantee in the pipeline's Permissions is not valid.")
    return f'{_GRANTEES[kind]}="{name}"'
