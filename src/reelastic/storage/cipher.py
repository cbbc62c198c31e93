"""Whole-file AES as the API defines it: bare ciphertext, and in GCM the tag after it."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from reelastic.spec.failures import Fault, JobError
from reelastic.spec.sources import Source
from reelastic.storage.bucket import BLOCK
from reelastic.storage.disk import whole_file
from reelastic.storage.reader import RangeReader

CBC, CTR, GCM = "aes-cbc-pkcs7", "aes-ctr", "aes-gcm"
KEY_BYTES = (16, 24, 32)
_AES_BLOCK = _TAG = 16
_GCM_LONGEST = 2**36 - 32
_WRONG = "The key or the initialization vector is wrong, or the file is cut short or altered."


@dataclass(frozen=True)
class FileCipher:
    mode: str
    key: bytes = field(repr=False)
    iv: bytes

    def encrypt(self, source: Path, target: Path) -> None:
        size = source.stat().st_size
        if self.mode == GCM and size > _GCM_LONGEST:
            raise JobError(
                Fault.INVALID, "aes-gcm cannot encrypt more than 64 GiB; use aes-cbc-pkcs7."
            )
        encryptor = self._cipher().encryptor()
        with source.open("rb") as plain, whole_file(target) as partial, partial.open("wb") as out:
            for block in _blocks(plain, size):
                out.write(encryptor.update(block))
            if self.mode == CBC:
                missing = _AES_BLOCK - size % _AES_BLOCK
                out.write(encryptor.update(bytes([missing]) * missing))
            out.write(encryptor.finalize())
            if self.mode == GCM:
                out.write(encryptor.tag)

    def verify(self, source: Source, location: str) -> int:
        """Returns the plain size, or raises 4016. GCM reads it all, CBC the end, CTR nothing."""
        with source.open() as file:
            try:
                size = self.plain_size(file)
                if self.mode == GCM:
                    file.seek(size)
                    mode = modes.GCM(self.iv, file.read(_TAG))
                    decryptor = Cipher(algorithms.AES(self.key), mode).decryptor()
                    file.seek(0)
                    for block in _blocks(file, size):
                        decryptor.update(block)
                    decryptor.finalize()
            except (ValueError, InvalidTag):
                raise JobError(
                    Fault.DECRYPTION_FAILED, _WRONG, location=location, mode=self.mode
                ) from None
        return size

    def decrypted(self, source: Source) -> Source:
        """The plain bytes of a verified file, decrypted as they are read and never stored."""
        return _Decrypted(self, source)

    def plain_size(self, file: BinaryIO) -> int:
        """Raises ValueError for a length or a padding that no encryption gives."""
        size = file.seek(0, io.SEEK_END)
        if self.mode == CTR:
            return size
        if size < _AES_BLOCK or (self.mode == CBC and size % _AES_BLOCK):
            raise ValueError("not a whole ciphertext")
        if self.mode == GCM:
            return size - _TAG
        unpadder = padding.PKCS7(8 * _AES_BLOCK).unpadder()
        last = self.decrypt_range(file, size - _AES_BLOCK, _AES_BLOCK)
        return size - _AES_BLOCK + len(unpadder.update(last) + unpadder.finalize())

    def decrypt_range(self, file: BinaryIO, start: int, length: int) -> bytes:
        """At least one byte, and at most `length`, from `start` on."""
        block, skip = divmod(start, _AES_BLOCK)
        count = -(-(skip + length) // _AES_BLOCK)
        mode: modes.CBC | modes.CTR
        if self.mode == CBC:
            file.seek(max(block - 1, 0) * _AES_BLOCK)
            mode = modes.CBC(file.read(_AES_BLOCK) if block else self.iv)
        else:
            file.seek(block * _AES_BLOCK)
            # GCM counts in the low 32 bits alone, where CTR carries into the rest.
            period = 2**32 if self.mode == GCM else 2**128
            fixed, first = divmod(int.from_bytes(self._first_counter()), period)
            counter = (first + block) % period
            count = min(count, period - counter)
            mode = modes.CTR((fixed * period + counter).to_bytes(_AES_BLOCK))
        decryptor = Cipher(algorithms.AES(self.key), mode).decryptor()
        return decryptor.update(file.read(count * _AES_BLOCK))[skip : skip + length]

    def _first_counter(self) -> bytes:
        if self.mode == CTR:
            return self.iv
        # GCM hashes its IV into a counter, whose encryption is the first block of key stream.
        stream = self._cipher().encryptor().update(bytes(_AES_BLOCK))
        return Cipher(algorithms.AES(self.key), modes.ECB()).decryptor().update(stream)

    def _cipher(self) -> Cipher[Any]:
        mode = {CBC: modes.CBC, CTR: modes.CTR, GCM: modes.GCM}[self.mode]
        return Cipher(algorithms.AES(self.key), mode(self.iv))


def _blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    for start in range(0, size, BLOCK):
        yield file.read(min(BLOCK, size - start))


@dataclass(frozen=True)
class _Decrypted:
    cipher: FileCipher
    source: Source

    def open(self) -> BinaryIO:
        file = self.source.open()
        return RangeReader.open(
            self.cipher.plain_size(file),
            lambda start, length: self.cipher.decrypt_range(file, start, length),
            file.close,
        )
