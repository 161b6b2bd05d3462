"""Lets one process at a time change a database or an archive, on any file system.

flock is exact where it works, but some Lustre and NFS mounts refuse it, and others keep it to one
host. So the holder also takes a lease: a file that names it, and that it keeps touching.
"""

import errno
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from slurmcap.errors import SlurmcapError, TemporaryError

# How long a holder that was killed on another host keeps others out. On this host it is no time.
LEASE_SECONDS = 120.0
# Only by watching a lease for its whole length can one tell that its holder is gone.
_WAIT_IN_LEASES = 1.5
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, wait_seconds: float = 900) -> Iterator[None]:
    """Makes the folder, private, if there is none. The holder may remove `path` as its last act."""
    with ExitStack() as held:
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            _take_flock(held, path, wait_seconds)
            _take_lease(held, path.with_name(f"{path.name}.lease"), wait_seconds)
        except Timeout:
            raise TemporaryError(
                f"Another slurmcap holds {path}.\nWait for it to finish, and try again."
            ) from None
        except OSError as error:
            raise SlurmcapError(
                f"Cannot write to {path.parent}: {error.strerror}.\n"
                "Free some space, or keep the archive and the database in a folder of your own."
            ) from error
        yield


def _take_flock(held: ExitStack, path: Path, wait_seconds: float) -> None:
    # filelock's own fallback covers only ENOSYS, and never outlives a holder on another host.
    lock = FileLock(path, timeout=wait_seconds, mode=0o600, fallback_to_soft=False)
    try:
        held.enter_context(lock)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise


def _take_lease(held: ExitStack, path: Path, wait_seconds: float) -> None:
    # A host that crashed can leave the file empty, which filelock takes as held for ever.
    with suppress(FileNotFoundError):
        found = path.stat()
        if not found.st_size and time.time() - found.st_mtime > LEASE_SECONDS:
            path.unlink()
    timeout = max(wait_seconds, _WAIT_IN_LEASES * LEASE_SECONDS)
    held.enter_context(
        SoftFileLease(path, lease_duration=LEASE_SECONDS, timeout=timeout, mode=0o600)
    )
