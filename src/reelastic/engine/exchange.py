"""Carries pieces from the machine that encoded them to the one that finishes the job."""

import logging
import shutil
from typing import TYPE_CHECKING

from reelastic.engine.protection import is_encrypted
from reelastic.engine.records import Encoded
from reelastic.engine.run import Run
from reelastic.engine.scratch import checksum
from reelastic.spec.failures import JobError
from reelastic.spec.sources import LocalFile
from reelastic.storage.bucket import Upload, each
from reelastic.storage.disk import whole_file

if TYPE_CHECKING:
    from reelastic.storage.cipher import FileCipher

log = logging.getLogger(__name__)


def send(run: Run, encoded: Encoded) -> None:
    """Moves a task's pieces, unless the job's folder is itself the place that all reach."""
    job = run.order.job
    if not (exchange := run.scratch.exchange(job)):
        return
    bucket, prefix = exchange
    folder, secret = run.scratch.folder(job), is_encrypted(job)

    def upload(path: str) -> Upload:
        if not secret:
            return Upload(prefix + path, folder / path)
        _cipher(run, path).encrypt(folder / path, folder / f"{path}.sealed")
        return Upload(prefix + path, folder / f"{path}.sealed")

    uploads = each(upload, list(encoded.checksums))
    try:
        bucket.put(uploads, job.id)
    except JobError as error:
        note = "That is the service's own scratch space (REELASTIC_SCRATCH)."
        raise JobError.of(error.failure.adding(note)) from error
    for file in {*(folder / path for path in encoded.checksums), *(u.path for u in uploads)}:
        file.unlink()


def receive(run: Run, encoded: Encoded) -> bool:
    """Brings a task's pieces into the job's folder. False if any is lost or spoilt."""
    job = run.order.job
    folder = run.scratch.folder(job)

    def intact(path: str) -> bool:
        return checksum(folder / path) == encoded.checksums[path]

    missing = [path for path in encoded.checksums if not intact(path)]
    if not missing or not (exchange := run.scratch.exchange(job)):
        return not missing
    bucket, prefix = exchange
    secret = is_encrypted(job)

    def fetch(path: str) -> bool:
        stored = folder / (f"{path}.sealed" if secret else path)
        bucket.download(prefix + path, stored)
        if secret:
            cipher = _cipher(run, path)
            cipher.verify(LocalFile(stored), "scratch")
            with (
                cipher.decrypted(LocalFile(stored)).open() as plain,
                whole_file(folder / path) as partial,
                partial.open("wb") as target,
            ):
                shutil.copyfileobj(plain, target)
            stored.unlink()
        return intact(path)

    try:
        return all(each(fetch, missing))
    except JobError as error:
        log.warning("A piece could not be fetched from scratch: %s", error)
        return False


def _cipher(run: Run, path: str) -> "FileCipher":
    """A key for this one file: its path holds the random name of the attempt that made it."""
    from reelastic.storage.cipher import GCM, FileCipher
    from reelastic.storage.master_key import derive_key

    key = derive_key(run.settings, f"scratch {run.order.job.id}/{path}")
    return FileCipher(GCM, key, bytes(12))
