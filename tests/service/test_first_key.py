import configparser
import stat
from dataclasses import replace

import msgspec
import pytest

from reelastic.service.keys import ensure_first_key, find_keys, list_keys, revoke_key
from reelastic.settings import SettingError


def test_the_first_key_is_private_made_once_and_stays_revoked(context):
    path = ensure_first_key(context)
    path.unlink()
    assert ensure_first_key(context) == path
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    [key] = find_keys(context, [each.id for each in list_keys(context)])
    saved = configparser.ConfigParser()
    saved.read(path)
    assert saved["default"]["aws_access_key_id"] == key.id
    assert saved["default"]["aws_secret_access_key"] == key.secret

    revoke_key(context, key.id)
    assert ensure_first_key(context) is None
    assert len(list_keys(context)) == 1


def test_no_key_is_made_where_the_settings_give_one(context):
    def given(**key):
        return replace(context, settings=msgspec.structs.replace(context.settings, **key))

    assert ensure_first_key(given(access_key_id="id", secret_access_key="secret")) is None
    with pytest.raises(SettingError, match="Set both"):
        ensure_first_key(given(access_key_id="id"))
    assert list_keys(context) == []
