"""JSON laid out as the original service's was, for receivers that match its text."""

import json


def render(value: object, indent: str = "") -> str:
    """Leaves out members that are null or an empty list or object."""
    if isinstance(value, list):
        return f"[ {', '.join(render(item, indent) for item in value)} ]"
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    members = ",\n".join(
        f"{inner}{render(name)} : {render(member, inner)}"
        for name, member in value.items()
        if member not in (None, [], {})
    )
    return f"{{\n{members}\n{indent}}}"
