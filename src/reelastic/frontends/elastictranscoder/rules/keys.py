"""Rules for the wrapped keys that file encryption and content protection take."""

import base64
import hashlib

from reelastic.frontends.elastictranscoder.rules.problems import Problems, either
from reelastic.frontends.elastictranscoder.wire.pipeline import Pipeline
from reelastic.frontends.elastictranscoder.wire.protection import (
    Encryption,
    HlsContentProtection,
    PlayReadyDrm,
)


def key_problems(
    subject: str,
    keyed: Encryption | HlsContentProtection | PlayReadyDrm,
    vector_bytes: tuple[int, ...],
    pipeline: Pipeline,
) -> Problems:
    if not pipeline.aws_kms_key_arn:
        yield f"{subject} needs a pipeline with an AwsKmsKeyArn."
    if keyed.key and keyed.key_md5:
        digest = hashlib.md5(base64.b64decode(keyed.key), usedforsecurity=False).digest()
        if digest != base64.b64decode(keyed.key_md5):
            yield (
                f"{subject} has a wrong KeyMd5. It is the MD5 of the wrapped key's bytes, "
                "in base64."
            )
    vector = keyed.initialization_vector
    if vector and len(decoded(vector)) not in vector_bytes:
        yield f"{subject} needs an InitializationVector of {either(vector_bytes)} bytes, in base64."


def partial_key_problems(subject: str, keyed: Encryption | HlsContentProtection) -> Problems:
    parts = (keyed.key, keyed.key_md5, keyed.initialization_vector)
    if any(parts) and not all(parts):
        yield f"{subject} must have all of Key, KeyMd5 and InitializationVector, or none."


def decoded(text: str) -> bytes:
    """Empty where the text is not base64."""
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        return b""
