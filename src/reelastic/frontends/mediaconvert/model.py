"""The API's operations and shapes, as botocore's own model has them."""

from functools import cache
from typing import Any

API_VERSION = "2017-08-29"

Document = dict[str, Any]


@cache
def service_model() -> Any:
    from botocore.loaders import Loader  # slow to load, and only this API needs it

    return Loader().load_service_model("mediaconvert", "service-2", API_VERSION)


@cache
def members(shape: str) -> dict[str, str]:
    """The shape of each member of a structure, by its name on the wire."""
    listed = service_model()["shapes"][shape]["members"]
    return {member.get("locationName", name): member["shape"] for name, member in listed.items()}


@cache
def item_shape(shape: str) -> str:
    """Of a list's items, or of a map's values."""
    found = service_model()["shapes"][shape]
    return str((found.get("member") or found["value"])["shape"])


@cache
def kind_of(shape: str) -> str:
    """Such as "structure", "list", "map" or "string"."""
    return str(service_model()["shapes"][shape]["type"])
