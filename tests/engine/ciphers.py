"""Encrypts and decrypts by the documented recipe, with nothing of ours but the key service."""

import hashlib
import os
from base64 import b64decode, b64encode

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from reelastic.storage.key_services import BuiltinKms
from tests.support.jobs import KMS_KEY

MODES = ["aes-cbc-pkcs7", "aes-ctr", "aes-gcm"]


class Secret:
    def __init__(self, settings, mode, key=None, iv=None):
        self.mode, self.key, self.iv = mode, key or os.urandom(32), iv or os.urandom(16)
        wrapped = BuiltinKms(settings, KMS_KEY).wrap(self.key)
        self.key_fields = {
            "Key": b64encode(wrapped).decode(),
            "KeyMd5": b64encode(hashlib.md5(wrapped).digest()).decode(),
            "InitializationVector": b64encode(self.iv).decode(),
        }
        self.fields = {"Mode": mode, **self.key_fields}

    @classmethod
    def generated(cls, settings, mode, shown):
        """From the values that a finished job shows."""
        key = BuiltinKms(settings, KMS_KEY).unwrap(b64decode(shown.key))
        return cls(settings, mode, key, b64decode(shown.initialization_vector))

    def encrypt(self, plain):
        if self.mode == "aes-gcm":
            return AESGCM(self.key).encrypt(self.iv, plain, None)
        if self.mode == "aes-cbc-pkcs7":
            plain = _through(padding.PKCS7(128).padder(), plain)
        return _through(self._cipher().encryptor(), plain)

    def decrypt(self, stored):
        if self.mode == "aes-gcm":
            return AESGCM(self.key).decrypt(self.iv, stored, None)
        plain = _through(self._cipher().decryptor(), stored)
        return plain if self.mode == "aes-ctr" else _through(padding.PKCS7(128).unpadder(), plain)

    def opened(self, path, folder):
        """A decrypted copy in `folder`."""
        (folder / path.name).write_bytes(self.decrypt(path.read_bytes()))
        return folder / path.name

    def _cipher(self):
        mode = modes.CTR if self.mode == "aes-ctr" else modes.CBC
        return Cipher(algorithms.AES(self.key), mode(self.iv))


def _through(context, data):
    return context.update(data) + context.finalize()
