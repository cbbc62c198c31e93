"""The 17 operations. The API's routes and the SDK's model are both made from this table."""

from typing import NamedTuple

from reelastic.frontends.elastictranscoder.wire import messages as m
from reelastic.frontends.elastictranscoder.wire.shapes import Shape

API_VERSION = "2012-09-25"

COMMON_ERRORS = (
    "ValidationException",
    "IncompatibleVersionException",
    "AccessDeniedException",
    "InternalServiceException",
)
_MISSING = "ResourceNotFoundException"
_IN_USE = "ResourceInUseException"
_LIMIT = "LimitExceededException"


class Operation(NamedTuple):
    name: str
    method: str
    path: str  # with the version, and `{Member}` for each member that travels in it
    status: int
    request: type[Shape]
    response: type[Shape]
    errors: tuple[str, ...]

    @property
    def has_body(self) -> bool:
        """Without a body, members that are not in the path travel in the query string."""
        return self.method in ("POST", "PUT")


def _operation(
    name: str, route: str, request: type[Shape], response: type[Shape], *errors: str
) -> Operation:
    method, path, status = route.split()
    path = f"/{API_VERSION}{path}"
    return Operation(name, method, path, int(status), request, response, COMMON_ERRORS + errors)


# fmt: off
OPERATIONS = {operation.name: operation for operation in (
    _operation("CreatePipeline", "POST /pipelines 201",
               m.CreatePipelineRequest, m.PipelineWithWarnings, _MISSING, _LIMIT),
    _operation("ListPipelines", "GET /pipelines 200",
               m.ListRequest, m.PipelinePage),
    _operation("ReadPipeline", "GET /pipelines/{Id} 200",
               m.IdRequest, m.PipelineWithWarnings, _MISSING),
    _operation("UpdatePipeline", "PUT /pipelines/{Id} 200",
               m.UpdatePipelineRequest, m.PipelineWithWarnings, _MISSING, _IN_USE),
    _operation("UpdatePipelineStatus", "POST /pipelines/{Id}/status 200",
               m.UpdatePipelineStatusRequest, m.PipelineResponse, _MISSING, _IN_USE),
    _operation("UpdatePipelineNotifications", "POST /pipelines/{Id}/notifications 200",
               m.UpdatePipelineNotificationsRequest, m.PipelineResponse, _MISSING, _IN_USE),
    _operation("DeletePipeline", "DELETE /pipelines/{Id} 202",
               m.IdRequest, m.Deleted, _MISSING, _IN_USE),
    _operation("TestRole", "POST /roleTests 200",
               m.TestRoleRequest, m.TestRoleResponse, _MISSING),
    _operation("CreatePreset", "POST /presets 201",
               m.CreatePresetRequest, m.CreatePresetResponse, _LIMIT),
    _operation("ListPresets", "GET /presets 200",
               m.ListRequest, m.PresetPage),
    _operation("ReadPreset", "GET /presets/{Id} 200",
               m.IdRequest, m.PresetResponse, _MISSING),
    _operation("DeletePreset", "DELETE /presets/{Id} 202",
               m.IdRequest, m.Deleted, _MISSING),
    _operation("CreateJob", "POST /jobs 201",
               m.CreateJobRequest, m.JobResponse, _MISSING, _LIMIT),
    _operation("ReadJob", "GET /jobs/{Id} 200",
               m.IdRequest, m.JobResponse, _MISSING),
    _operation("CancelJob", "DELETE /jobs/{Id} 202",
               m.CancelJobRequest, m.Deleted, _MISSING, _IN_USE),
    _operation("ListJobsByPipeline", "GET /jobsByPipeline/{PipelineId} 200",
               m.ListJobsByPipelineRequest, m.JobPage, _MISSING),
    _operation("ListJobsByStatus", "GET /jobsByStatus/{Status} 200",
               m.ListJobsByStatusRequest, m.JobPage, _MISSING),
)}
# fmt: on
