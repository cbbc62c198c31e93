"""Job errors that come from encryption keys."""

from reelastic.model.catalogue.entry import SERVICE, Entry

_INPUT = "Bad Input"
_USE_128_BITS = "Wrap a key of 16 raw bytes, not its hex or base64 text."

KEY_ERRORS = {
    4016: Entry(
        _INPUT,
        f"{SERVICE} could not decrypt the input file from {{location}} using {{mode}}.",
        "The file's padding or authentication tag is wrong for this key.",
        "Give the mode, key and InitializationVector that the file was encrypted with.",
    ),
    4017: Entry(
        _INPUT,
        "The AES key was encrypted with a {bits}-bit encryption key. AES supports only 128-, "
        "192-, and 256-bit encryption keys. MD5={md5}.",
        "Once unwrapped, the key has a length that AES cannot use.",
        "Wrap a key of 16, 24 or 32 raw bytes, not its hex or base64 text.",
    ),
    4018: Entry(
        _INPUT,
        f"{SERVICE} was unable to decrypt the ciphered key with MD5={{md5}}",
        "The key is bare, or was wrapped under another KMS key or encryption context.",
        "Wrap it under the pipeline's AwsKmsKeyArn with the context "
        "`service=elastictranscoder.amazonaws.com`, as `reelastic kms wrap` does.",
    ),
    4019: Entry(
        _INPUT,
        f"{SERVICE} was unable to generate a data key using the KMS key ARN {{arn}}.",
        "The key service refused or could not be reached, or the KMS key is disabled.",
        "Check the pipeline's AwsKmsKeyArn, and that its role may call kms:GenerateDataKey.",
        retry=True,
    ),
    4020: Entry(
        _INPUT,
        "Your key must be 128 bits for AES-128 encryption. MD5={md5}, {bits} bits.",
        "The key for HLS content protection is not 128 bits long.",
        _USE_128_BITS,
    ),
    4021: Entry(
        _INPUT,
        "Your key must be 128 bits for PlayReady DRM. MD5={md5}, strength={bits} bits.",
        "The PlayReady key is not 128 bits long.",
        _USE_128_BITS,
    ),
}
