"""ARNs."""

from typing import Literal

from reelastic.settings import Settings


def arn(settings: Settings, kind: Literal["pipeline", "preset", "job"], id: str) -> str:
    return f"arn:aws:elastictranscoder:{settings.region}:{settings.account_id}:{kind}/{id}"
