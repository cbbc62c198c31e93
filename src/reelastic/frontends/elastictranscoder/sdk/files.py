"""The files by which botocore knows a service."""

import json
from pathlib import Path

from reelastic.frontends.elastictranscoder.sdk.model import SERVICE_NAME, Json, service_model
from reelastic.frontends.elastictranscoder.wire.operations import API_VERSION, OPERATIONS
from reelastic.frontends.elastictranscoder.wire.shapes import members


def model_files(endpoint: str) -> dict[str, Json]:
    """By botocore's name for each. `endpoint` is where calls go if nothing else is configured."""
    return {
        "service-2": service_model(),
        "paginators-1": _paginators(),
        "waiters-2": _waiters(),
        "endpoint-rule-set-1": _endpoint_rules(endpoint),
    }


def install(models: Path, endpoint: str) -> Path:
    """Writes the files under a folder that botocore searches, and says where."""
    folder = models / SERVICE_NAME / API_VERSION
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in model_files(endpoint).items():
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1))
    return folder


def _paginators() -> Json:
    return {
        "pagination": {
            name: {
                "input_token": "PageToken",
                "output_token": "NextPageToken",
                "result_key": members(operation.response)[0].name,
            }
            for name, operation in OPERATIONS.items()
            if name.startswith("List")
        }
    }


def _waiters() -> Json:
    outcomes = {"Complete": "success", "Canceled": "failure", "Error": "failure"}
    acceptors = [
        {"matcher": "path", "argument": "Job.Status", "expected": status, "state": state}
        for status, state in outcomes.items()
    ]
    waiter = {"operation": "ReadJob", "delay": 30, "maxAttempts": 120, "acceptors": acceptors}
    return {"version": 2, "waiters": {"JobComplete": waiter}}


def _endpoint_rules(default: str) -> Json:
    """Without these, a client that misses its variable would send its requests to AWS."""
    configured = {"ref": "Endpoint"}
    return {
        "version": "1.0",
        "parameters": {"Endpoint": {"builtIn": "SDK::Endpoint", "type": "string"}},
        "rules": [
            {
                "type": "endpoint",
                "conditions": [{"fn": "isSet", "argv": [configured]}],
                "endpoint": {"url": configured},
            },
            {"type": "endpoint", "conditions": [], "endpoint": {"url": default}},
        ],
    }
