from tests.support.installation import context, empty_settings  # noqa: F401
