"""The content protection of a streaming group."""

from reelastic.frontends.mediaconvert.translate.reader import (
    HONOURED,
    Job,
    Node,
    Rules,
    each,
    only,
)
from reelastic.spec.job import HlsAes, Protection

RULES: Rules = {
    "HlsEncryptionSettings": {
        **each(HONOURED, "constantInitializationVector initializationVectorInManifest"),
        **each(HONOURED, "offlineEncrypted staticKeyProvider"),
        "encryptionMethod": only("AES128"),
        "type": only("STATIC_KEY"),
    },
    "StaticKeyProvider": each(HONOURED, "keyFormat keyFormatVersions staticKeyValue url"),
}


def protection(node: Node, job: Job) -> Protection | None:
    """`node` is a group's `encryption`. The spec is stored, so its key is sealed."""
    if not node:
        return None
    from reelastic.storage.keys import sealed_key  # slow to load, and most jobs need none

    # Without a method AWS writes in the clear, which nobody who gives a key can want.
    node.unused("type", "encryptionMethod")
    node.need("staticKeyProvider")
    provider = node.child("staticKeyProvider")
    try:
        key = bytes.fromhex(provider.need("staticKeyValue"))
    except ValueError:
        raise provider.error("Must be 32 hexadecimal digits", "staticKeyValue") from None
    if not provider.need("url"):
        raise provider.error("Must say where players get the key", "url")
    iv = bytes.fromhex(node.get("constantInitializationVector", ""))
    return HlsAes(
        sealed_key(job.settings, key, iv),
        key_url=provider.get("url"),
        list_iv=node.get("initializationVectorInManifest") != "EXCLUDE",
        key_format=provider.get("keyFormat"),
        key_format_versions=provider.get("keyFormatVersions"),
    )
