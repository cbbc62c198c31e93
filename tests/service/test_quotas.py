"""A limited key cannot use up what others need."""

from dataclasses import replace

import msgspec
import pytest

from reelastic.db.keys import AccessKey
from reelastic.frontends.elastictranscoder.operations.presets import create_preset
from reelastic.frontends.elastictranscoder.rules.requests import check_request
from reelastic.frontends.elastictranscoder.wire.messages import CreatePresetRequest
from reelastic.frontends.mediaconvert.operations.saved import PRESETS, TEMPLATES
from reelastic.refusals import ApiError
from reelastic.service.api import Request
from tests.support.installation import ADMIN, PRESET


def test_each_limited_key_has_its_own_quota_of_presets_and_templates(context):
    context = replace(context, settings=msgspec.structs.replace(context.settings, max_presets=1))
    tenants = [AccessKey(name, "secret", pipelines=frozenset({name})) for name in "ab"]
    preset = check_request(CreatePresetRequest, PRESET)
    for key in (*tenants, ADMIN):
        create_preset(context, key, preset)
        with pytest.raises(ApiError, match="maximum number of presets"):
            create_preset(context, key, preset)
        for saved in (PRESETS, TEMPLATES):
            request = Request(key, {"name": key.id, "settings": {}}, {})
            saved.create(context, request)
            saved.update(context, request._replace(key=ADMIN))  # it stays its maker's
            with pytest.raises(ApiError, match="REELASTIC_MAX_PRESETS"):
                saved.create(context, Request(key, {"name": "more", "settings": {}}, {}))
