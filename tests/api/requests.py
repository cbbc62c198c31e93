"""A good request for each operation."""

from tests.support.installation import GENERIC_720P, PIPELINE, PRESET, job_fields
from tests.support.wire import V


def valid_requests(service, pipeline_id):
    """(method, path, body) by operation, in an order in which they all succeed."""
    job_id = service.client.create_job(**job_fields(pipeline_id))["Job"]["Id"]
    preset_id = service.client.create_preset(**PRESET)["Preset"]["Id"]
    pipeline, job = f"{V}/pipelines/{pipeline_id}", f"{V}/jobs/{job_id}"
    repeated = job_fields(pipeline_id, UserMetadata={"reelastic:idempotency-key": job_id})
    service.client.cancel_job(Id=service.client.create_job(**repeated)["Job"]["Id"])
    return {
        "CreatePipeline": ("POST", f"{V}/pipelines", PIPELINE),
        "ListPipelines": ("GET", f"{V}/pipelines", b""),
        "ReadPipeline": ("GET", pipeline, b""),
        "UpdatePipeline": ("PUT", pipeline, {"Name": "renamed"}),
        "UpdatePipelineStatus": ("POST", f"{pipeline}/status", {"Status": "Paused"}),
        "UpdatePipelineNotifications": ("POST", f"{pipeline}/notifications", {"Notifications": {}}),
        "TestRole": ("POST", f"{V}/roleTests", PIPELINE | {"Topics": []}),
        "CreatePreset": ("POST", f"{V}/presets", PRESET),
        "ListPresets": ("GET", f"{V}/presets", b""),
        "ReadPreset": ("GET", f"{V}/presets/{GENERIC_720P}", b""),
        "DeletePreset": ("DELETE", f"{V}/presets/{preset_id}", b""),
        "CreateJob": ("POST", f"{V}/jobs", repeated),
        "ReadJob": ("GET", job, b""),
        "ListJobsByPipeline": ("GET", f"{V}/jobsByPipeline/{pipeline_id}", b""),
        "ListJobsByStatus": ("GET", f"{V}/jobsByStatus/Submitted", b""),
        "CancelJob": ("DELETE", job, b""),
        "DeletePipeline": ("DELETE", pipeline, b""),
    }
