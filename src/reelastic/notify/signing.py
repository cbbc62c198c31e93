"""The SNS envelope, signed as SNS signs it, with this installation's own certificate."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta
from typing import cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from reelastic.notify.message import Notification, render

CERTIFICATE_PATH = "/notifications/certificate.pem"
_PEM = serialization.Encoding.PEM


def make_identity(passphrase: bytes) -> str:
    """A certificate and its key, which `passphrase` locks, as text for all processes to share."""
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Reelastic notifications")])
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=36_500),
    ).sign(key, hashes.SHA256())
    lock = serialization.BestAvailableEncryption(passphrase)
    locked = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, lock)
    return (certificate.public_bytes(_PEM) + locked).decode()


def certificate_of(identity: str) -> str:
    return x509.load_pem_x509_certificate(identity.encode()).public_bytes(_PEM).decode()


class Signer:
    def __init__(self, identity: str, passphrase: bytes, public_url: str) -> None:
        key = serialization.load_pem_private_key(identity.encode(), passphrase)
        self._key = cast(rsa.RSAPrivateKey, key)
        self._url = public_url.rstrip("/")

    def envelope(self, notification: Notification) -> str:
        fields = {
            "Type": "Notification",
            "MessageId": notification.id,
            "TopicArn": notification.topic,
            "Subject": notification.subject,
            "Message": notification.message,
            "Timestamp": notification.timestamp,
        }
        if not notification.subject:
            del fields["Subject"]
        signed = "".join(f"{name}\n{value}\n" for name, value in sorted(fields.items()))
        # Version 1 (SHA-1) is SNS's default, and the only one that older receivers check.
        signature = self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA1())
        fields |= {
            "SignatureVersion": "1",
            "Signature": b64encode(signature).decode(),
            "SigningCertURL": self._url + CERTIFICATE_PATH,
            "UnsubscribeURL": f"{self._url}/?Action=Unsubscribe",
        }
        return render(fields)
