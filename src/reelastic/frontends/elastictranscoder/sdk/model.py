"""The service model in botocore's form, made from our own types."""

from typing import Any, get_args, get_origin

from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS
from reelastic.frontends.elastictranscoder.wire.messages import Deleted, UpdatePipelineRequest
from reelastic.frontends.elastictranscoder.wire.operations import API_VERSION, OPERATIONS, Operation
from reelastic.frontends.elastictranscoder.wire.shapes import Member, Shape, members, unwrap

Json = dict[str, Any]

SERVICE_NAME = "elastictranscoder"

# On the wire, but not in the original's model.
_UNPUBLISHED = {(Deleted, "Success"), (UpdatePipelineRequest, "OutputBucket")}
_SHORT_NUMBERS = ("Width", "Height", "Percent")


def service_model() -> Json:
    shapes: Json = {}
    operations = {name: _operation(operation, shapes) for name, operation in OPERATIONS.items()}
    return {
        "version": "2.0",
        "metadata": {
            "apiVersion": API_VERSION,
            "auth": ["aws.auth#sigv4"],
            "endpointPrefix": SERVICE_NAME,
            "protocol": "rest-json",
            "protocols": ["rest-json"],
            "serviceFullName": "Amazon Elastic Transcoder",
            "serviceId": "Elastic Transcoder",
            "signatureVersion": "v4",
            "uid": f"{SERVICE_NAME}-{API_VERSION}",
        },
        "documentation": "<p>Amazon Elastic Transcoder's API, as Reelastic serves it.</p>",
        "operations": operations,
        "shapes": shapes,
    }


def _operation(operation: Operation, shapes: Json) -> Json:
    request = _add_structure(f"{operation.name}Request", operation.request, shapes)
    response = _add_structure(f"{operation.name}Response", operation.response, shapes)
    for name, member in shapes[request["shape"]]["members"].items():
        if f"{{{name}}}" in operation.path:
            member |= {"location": "uri", "locationName": name}
        elif not operation.has_body:
            member |= {"location": "querystring", "locationName": name}
    if required := [member.name for member in members(operation.request) if member.required]:
        shapes[request["shape"]]["required"] = required
    return {
        "name": operation.name,
        "http": {
            "method": operation.method,
            "requestUri": operation.path,
            "responseCode": operation.status,
        },
        "input": request,
        "output": response,
        "errors": [_add_error(code, shapes) for code in operation.errors],
    }


def _add_error(code: str, shapes: Json) -> Json:
    error = API_ERRORS[code]
    shapes[code] = {
        "type": "structure",
        "members": {},
        "exception": True,
        "documentation": f"<p>{error.cause}</p>",
        **({"fault": True} if error.status >= 500 else {"error": {"httpStatusCode": error.status}}),
    }
    return {"shape": code}


def _add_structure(name: str, shape: type[Shape], shapes: Json) -> Json:
    published: list[Member] = [m for m in members(shape) if (shape, m.name) not in _UNPUBLISHED]
    shapes[name] = {
        "type": "structure",
        "members": {m.name: _add(f"{name}_{m.name}", m.annotation, shapes) for m in published},
    }
    return {"shape": name}


def _add(name: str, annotation: Any, shapes: Json) -> Json:
    """Adds a member's shape, named after the member unless it is a structure."""
    kind, limits = unwrap(annotation)
    shape: Json
    if kind is str:
        shape = {"type": "string"}
    elif kind is int:
        shape = {"type": "integer" if name.endswith(_SHORT_NUMBERS) else "long"}
    elif get_origin(kind) is list:
        shape = {"type": "list", "member": _add(f"{name}_Item", get_args(kind)[0], shapes)}
    elif get_origin(kind) is dict:
        key, value = get_args(kind)
        shape = {
            "type": "map",
            "key": _add(f"{name}_Key", key, shapes),
            "value": _add(f"{name}_Value", value, shapes),
        }
    else:
        return _add_structure(kind.__name__, kind, shapes)
    bounds = {"min": limits.min, "max": limits.max, "pattern": limits.pattern}
    shapes[name] = shape | {key: value for key, value in bounds.items() if value is not None}
    return {"shape": name}
