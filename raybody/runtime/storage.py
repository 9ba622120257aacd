"""Files on a local disk or on S3, which appear whole or not at all."""

import contextlib
import errno
import io
import os
import posixpath
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import tenacity
from fsspec.implementations.local import LocalFileSystem

from raybody.runtime.errors import InputError, StorageError

if TYPE_CHECKING:
    from raybody.runtime.s3 import S3  # slow to import

type PathLike = str | os.PathLike[str]

TEMPORARY_SUFFIX = ".raybody-tmp"
BAD_PATH_ERRNOS = errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP


@dataclass(frozen=True)
class Location:
    """A file or a folder. It holds no credentials, so it may be sent to workers and printed."""

    filesystem: Disk | S3
    path: str

    @staticmethod
    def at(uri: PathLike | Location) -> Location:
        """Parses a path or an `s3://` URI, and checks that its bucket answers."""
        if isinstance(uri, Location):
            return uri
        path = absolute(uri)
        if path.startswith("s3://"):
            return _open_bucket(path.removeprefix("s3://"))
        return Location(Disk(), path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, Disk)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.filesystem, self.path.rpartition("/")[0])

    def __str__(self) -> str:
        return self.path if self.is_local else f"s3://{self.path}"

    def __truediv__(self, name: str) -> Location:
        return Location(self.filesystem, f"{self.path}/{name}")

    def beside(self, path: str) -> Location:
        """What a path in this file names. It may have been written on Windows."""
        path = path.replace("\\", "/")
        if "://" not in path and not path.startswith("/"):
            return Location(self.filesystem, posixpath.normpath((self.parent / path).path))
        if not self.is_local and not path.startswith("s3://"):
            raise InputError(f"{path} is not on S3, as {self} is. Give it relative to that file.")
        return Location.at(path)

    def lies_in(self, folder: Location) -> bool:
        inner, outer = (Path(place.path).resolve() if place.is_local else Path(place.path) for place in (self, folder))
        return inner.is_relative_to(outer)

    def read(self, limit: int | None = None) -> bytes:
        if limit and (self.details() or {}).get("size", 0) > limit:
            raise InputError(f"{self} is too large: the limit is {limit:,} bytes.")
        data = self.read_if_present()
        if data is None:
            raise InputError(f"{self} does not exist.")
        return data

    def read_if_present(self) -> bytes | None:
        with self._explained("read"):
            return self.filesystem.read(self.path)

    def read_start(self, count: int) -> bytes:
        with self._explained("read"):
            return self.filesystem.read_start(self.path, count)

    def details(self) -> dict[str, Any] | None:
        """`type`, `size` and what else the store knows; None if nothing is here."""
        with self._explained("read"):
            return self.filesystem.details(self.path)

    def children(self) -> dict[str, dict[str, Any]]:
        """The details of what lies directly in this folder, by name."""
        with self._explained("list"):
            return self.filesystem.children(self.path)

    def erased_children(self) -> list[str]:
        """The names directly in this folder of which only old versions remain, if those may be listed."""
        with self._explained("list"):
            return self.filesystem.erased_children(self.path)

    def matches(self) -> list[Location]:
        """What this names, read as a glob."""
        with self._explained("list"):
            return [Location(self.filesystem, path) for path in self.filesystem.matches(self.path)]

    def sizes(self) -> dict[str, int]:
        """The size of every file below this folder, by relative path."""
        with self._explained("list"):
            return self.filesystem.sizes(self.path)

    def publish(self, data: bytes) -> None:
        """Creates or replaces this file in one step."""
        with self._explained("write"):
            self.filesystem.publish(self.path, data)

    @contextlib.contextmanager
    def publishing(self) -> Iterator[Callable[[bytes], None]]:
        """Like `publish`, for a file that is made piece by piece. The pieces wait in a file without a name."""
        with tempfile.TemporaryFile(buffering=0) as spool:  # a buffer that cannot be flushed fails again on closing

            def add(piece: bytes) -> None:
                with self._explained("write", f"It is collected in {tempfile.gettempdir()} first."):
                    while piece:
                        piece = piece[spool.write(piece) :]

            yield add
            with self._explained("write"):
                self.filesystem.upload(self.path, spool)

    def require_writable(self) -> None:
        """Fails now if `publish` would after long work. It leaves nothing behind."""
        if (self.details() or {}).get("type") == "directory":
            raise InputError(f"{self} is a folder. Give a file to write.")
        with self._explained("write"):
            self.filesystem.try_writing(self.path)

    def create(self, data: bytes) -> bool:
        """Like `publish`, but of several callers only the first succeeds."""
        with self._explained("write"):
            # A request that is retried may meet its own file.
            return self.filesystem.create(self.path, data) or self.filesystem.read(self.path) == data

    def delete(self) -> None:
        """Removes this file, or this folder with all that it holds."""
        with self._explained("delete"):
            self.filesystem.delete(self.path)

    def erase(self) -> None:
        """Like `delete`, for personal data: a bucket's old versions go too, and go before the files that show."""
        with self._explained("erase"):
            self.filesystem.erase(self.path)

    @contextlib.contextmanager
    def _explained(self, verb: str, advice: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = getattr(error, "strerror", None) or str(error) or "no answer"
            # A path that cannot be read may be one row's, and the other rows go on. Any other failure stops them all.
            is_bad_path = verb in ("reach", "read") and self.filesystem.blames_path(self.path, error)
            message = f"Cannot {verb} {self}: {_without_secrets(cause)}. {advice}".strip()
            raise (InputError if is_bad_path else StorageError)(message) from None


@dataclass(frozen=True)
class Disk:
    """The local side of a `Location`."""

    def blames_path(self, path: str, error: Exception) -> bool:
        """A ValueError is for a name with a NUL in it."""
        return isinstance(error, ValueError) or getattr(error, "errno", None) in BAD_PATH_ERRNOS

    def read(self, path: str) -> bytes | None:
        return _unless_absent(Path(path).read_bytes)

    def read_start(self, path: str, count: int) -> bytes:
        return LocalFileSystem().cat_file(path, end=count)

    def details(self, path: str) -> dict[str, Any] | None:
        return _unless_absent(lambda: LocalFileSystem().info(path))

    def children(self, path: str) -> dict[str, dict[str, Any]]:
        entries = _unless_absent(lambda: LocalFileSystem().ls(path, detail=True)) or []
        return {name: entry for entry in entries if (name := entry["name"].rstrip("/")[len(path) + 1 :])}

    def erased_children(self, path: str) -> list[str]:
        return []

    def matches(self, pattern: str) -> list[str]:
        return _unless_absent(lambda: LocalFileSystem().glob(pattern)) or []

    def sizes(self, path: str) -> dict[str, int]:
        found = _unless_absent(lambda: LocalFileSystem().find(path, detail=True)) or {}
        return {name[len(path) + 1 :]: entry["size"] for name, entry in found.items()}

    def publish(self, path: str, data: bytes) -> None:
        self.upload(path, io.BytesIO(data))

    def upload(self, path: str, source: IO[bytes]) -> None:
        _write_beside(Path(path), source, os.replace)

    def try_writing(self, path: str) -> None:
        tempfile.TemporaryFile(dir=next(folder for folder in Path(path).parents if folder.exists())).close()

    def create(self, path: str, data: bytes) -> bool:
        try:
            _write_beside(Path(path), io.BytesIO(data), os.link)
        except FileExistsError as error:
            if error.filename2 is None:  # not the link's refusal: a file stands where a folder must be
                raise
            return False
        return True

    def delete(self, path: str) -> None:
        if (self.details(path) or {}).get("type") != "directory":
            _unless_absent(Path(path).unlink)
            return
        # File by file, since fsspec reads a path to `rm` as a glob.
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda name: self.delete(f"{path}/{name}"), self.sizes(path)))
        for folder, _, _ in os.walk(path, topdown=False):
            with contextlib.suppress(OSError):  # a concurrent run has written there again
                Path(folder).rmdir()

    erase = delete


def absolute(uri: PathLike) -> str:
    """An absolute local path or an `s3://` URI. It contacts nothing."""
    scheme, separator, path = os.fspath(uri).rpartition("://")
    if scheme.lower() == "s3":
        if re.match(r"[^/]*[:@]", path):
            raise InputError("Keep credentials and ports out of the URI. The AWS_* variables give them.")
        return f"s3://{path.rstrip('/')}"
    if separator and scheme != "file":
        raise InputError(f"{scheme}:// is not supported. Give a local path or an s3:// URI.")
    return str(Path(path).expanduser().absolute())


def _open_bucket(path: str) -> Location:
    from raybody.runtime.s3 import connection

    store = connection()
    location = Location(store, path)
    with location._explained(
        "reach", "Check the bucket, AWS_ENDPOINT_URL, and the credentials in the AWS_* variables."
    ):
        store.reach(path)
    return location


def _unless_absent[T](action: Callable[[], T]) -> T | None:
    try:
        return action()
    except FileNotFoundError, NotADirectoryError:
        return None


def _without_secrets(message: str) -> str:
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID"):
        if secret := os.environ.get(name):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
    return re.sub(r"://[^/@\s]+@", "://***@", message).rstrip(".")


# A concurrent run that finishes first sweeps temporary files, this one's included.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(FileNotFoundError), stop=tenacity.stop_after_attempt(3), reraise=True
)
def _write_beside(path: Path, source: IO[bytes], put_in_place: Callable[[Path, Path], None]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        with temporary.open("wb") as file:
            source.seek(0)
            shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(file.fileno())
        put_in_place(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
