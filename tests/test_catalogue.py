"""Every error is brought about through the API by some test; see tests/support/causes.py."""

import subprocess
import sys

from reelastic.frontends.elastictranscoder.api_errors import API_ERRORS
from reelastic.frontends.elastictranscoder.errors import JOB_ERRORS
from reelastic.frontends.mediaconvert import api_errors, errors
from tests.support.causes import CLAIMED

MEDIACONVERT = [
    f"mediaconvert:{code}"
    for code in (*api_errors.API_ERRORS, *errors.JOB_ERRORS, *errors.WARNINGS)
]


def test_every_error_has_a_test_that_causes_it(request):
    root = request.config.rootpath
    here = request.config.invocation_params.dir
    if {(here / path).resolve() for path in request.config.args} & {root, root / "tests"}:
        assert request.config.stash[CLAIMED] == {*API_ERRORS, *JOB_ERRORS, *MEDIACONVERT}
        return
    # Only some of the tests were collected, so ask a run that collects them all.
    command = [sys.executable, "-m", "pytest", "-q", "tests", "-k", request.node.name]
    whole = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert whole.returncode == 0, whole.stdout
