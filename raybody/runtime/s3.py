"""S3 as a tree of files.

s3fs carries the requests. Its own listings are not used: they take a folder's marker for a file, look above the folder,
where a policy may forbid it, and pass over failures.
"""

import functools
import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import aiohttp
import botocore.exceptions as boto
import s3fs
import tenacity
from fsspec.utils import glob_translate

type Entry = dict[str, Any]

FIRST_ANSWER_SECONDS = 10  # a wrong endpoint should fail at once...
OUTAGE_SECONDS = 300  # ...but a long job should outlast a restart of its store
MAX_KEY_BYTES = 1024
PROBE = ".raybody-probe"  # a name that no file has

BUSY_STATUSES = 408, 429, 500, 502, 503, 504
BUSY_CODES = "ConditionalRequestConflict", "OperationAborted", "RequestTimeout"
STALE_CREDENTIAL_CODES = "ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidAccessKeyId"
CREDENTIAL_OPERATIONS = "AssumeRole", "AssumeRoleWithWebIdentity", "GetRoleCredentials"


class BadKey(ValueError):
    """A name that no object can have."""


class S3:
    """Paths are `BUCKET/KEY`. A folder is the keys below `KEY/`, and that key itself, its marker, if there is one."""

    def __init__(self) -> None:
        self._client = _new_client()
        self._answered: set[str] = set()  # buckets

    def __reduce__(self) -> tuple[Callable[[], S3], tuple[()]]:
        return connection, ()  # a worker uses its own credentials

    def reach(self, path: str) -> None:
        """Fails soon unless the bucket answers, or has answered before."""
        bucket, key = _split(path)
        if bucket not in self._answered:
            listing = {"Bucket": bucket, "Prefix": _below(key), "MaxKeys": 1, "timeout": FIRST_ANSWER_SECONDS}
            self._once(bucket, lambda client: client.call_s3("list_objects_v2", **listing))

    def blames_path(self, path: str, error: Exception) -> bool:
        if _code(error) in ("NoSuchBucket", "InvalidBucketName"):
            return path.partition("/")[0] not in self._answered  # a slip, unless the bucket was there before
        return isinstance(error, BadKey | boto.ParamValidationError) or _code(error) == "KeyTooLongError"

    def read(self, path: str) -> bytes | None:
        try:
            return self._patiently(_split(path)[0], lambda client: client.cat_file(path))
        except OSError as error:
            # Whoever may not list a key is denied it, and not told that it is absent.
            if _code(error) in ("NoSuchKey", "404") or (_is_denied(error) and not self._is_file(path)):
                return None
            raise

    def read_start(self, path: str, count: int) -> bytes:
        return self._patiently(_split(path)[0], lambda client: client.cat_file(path, start=0, end=count))

    def details(self, path: str) -> Entry | None:
        bucket, key = _split(path)
        if not key:
            return _folder(path)
        try:
            head = self._call("head_object", bucket, Key=key)
            if head["ContentLength"]:  # some stores show a folder as an empty file
                return _file(bucket, head | {"Key": key, "Size": head["ContentLength"]})
        except OSError as error:
            if _status(error) == 404:
                return _folder(path) if self._first(bucket, _below(key)) else None
            if _status(error) not in (400, 403):  # these give no cause in answer to a HEAD, but a listing will
                raise
        if self._first(bucket, _below(key)):
            return _folder(path)
        first = _unless_denied(lambda: self._first(bucket, key))
        return _file(bucket, first) if first and first["Key"] == key else None

    def children(self, path: str) -> dict[str, Entry]:
        bucket, key = _split(path)
        entries = self._entries(bucket, _below(key), Delimiter="/")
        return {name: entry for entry in entries if (name := entry["name"][len(path) + 1 :])}

    def matches(self, pattern: str) -> list[str]:
        if not glob.has_magic(pattern):
            return [pattern] if self.details(pattern) else []
        bucket, key = _split(pattern)
        stem = re.split(r"[*?[]", key)[0]
        depth = {} if re.search(r"/|\*\*", key[len(stem) :]) else {"Delimiter": "/"}
        paths = set()
        for entry in self._entries(bucket, stem, **depth):
            path = entry["name"]
            while len(path) >= len(f"{bucket}/{stem}"):  # with the folders that it lies in
                paths.add(path)
                path = path.rpartition("/")[0]
        return sorted(filter(re.compile(glob_translate(pattern)).match, paths))

    def sizes(self, path: str) -> dict[str, int]:
        bucket, key = _split(path)
        entries = self._entries(bucket, _below(key))
        return {entry["name"][len(path) + 1 :]: entry["size"] for entry in entries if entry["type"] == "file"}

    def publish(self, path: str, data: bytes, mode: str = "overwrite") -> None:
        self._patiently(_split(path)[0], lambda client: client.pipe_file(path, data, mode=mode, max_concurrency=10))

    def upload(self, path: str, source: IO[bytes]) -> None:
        name = f"/proc/self/fd/{source.fileno()}"  # s3fs takes only a path
        self._patiently(_split(path)[0], lambda client: client.put_file(name, path))

    def try_writing(self, path: str) -> None:
        """Beginning an upload needs the same permission as writing, and makes no object."""
        bucket, key = _split(path)
        upload = self._call("create_multipart_upload", bucket, Key=key)["UploadId"]
        _unless_denied(lambda: self._call("abort_multipart_upload", bucket, Key=key, UploadId=upload))

    def create(self, path: str, data: bytes) -> bool:
        try:
            self.publish(path, data, mode="create")
        except OSError as error:
            if _status(error) == 412:
                return False
            raise
        return True

    def delete(self, path: str) -> None:
        bucket, key = _split(path)
        if self._is_file(path):
            self._remove(bucket, [{"Key": key}])
        else:
            pages = self._pages("list_objects_v2", bucket, Prefix=_below(key))
            self._remove(bucket, [{"Key": entry["Key"]} for page in pages for entry in page.get("Contents", [])])

    def erase(self, path: str) -> None:
        try:
            self._remove_versions(path)
        except OSError as error:
            if not _is_denied(error):
                raise
            if self._keeps_versions(path):
                raise PermissionError(
                    f"the bucket keeps old versions, and removing them was refused ({str(error).rstrip('.')}). "
                    "Allow s3:ListBucketVersions and s3:DeleteObjectVersion, and run this again"
                ) from None
        self.delete(path)

    def erased_children(self, path: str) -> list[str]:
        bucket, key = _split(path)
        hidden, shown = set[str](), set[str]()
        for version in _unless_denied(lambda: self._versions(bucket, _below(key))) or []:
            if not version["Key"].endswith("/"):
                name = version["Key"].removeprefix(_below(key)).partition("/")[0]
                (shown if _is_shown(version) else hidden).add(name)
        return sorted(hidden - shown - {""})

    def _remove_versions(self, path: str) -> None:
        bucket, key = _split(path)
        versions = self._versions(bucket, _below(key))
        namesakes = _unless_denied(lambda: self._versions(bucket, key, Delimiter="/")) or []
        versions += [version for version in namesakes if version["Key"] in (key, key + PROBE)]
        # What shows goes last, so that a kill neither hides what is left nor brings an old version back.
        for turn in ((False, False), (True, False), (True, True)):
            due = [version for version in versions if (version["IsLatest"], _is_shown(version)) == turn]
            self._remove(bucket, [{"Key": version["Key"], "VersionId": version["VersionId"]} for version in due])

    def _keeps_versions(self, path: str) -> bool:
        """Asking would need a permission. But only such a bucket answers a deletion with a delete marker."""
        bucket, key = _split(path)
        absent = key + PROBE if self._is_file(path) else _below(key) + PROBE
        return self._call("delete_object", bucket, Key=absent).get("DeleteMarker", False)

    def _remove(self, bucket: str, objects: list[dict[str, str]]) -> None:
        """One by one, so that each refusal is seen, and the versions of a key in turn, so that they do not collide."""
        by_key = defaultdict(list)
        for which in objects:
            by_key[which["Key"]].append(which)

        def remove(key: str) -> None:
            for which in by_key[key]:
                self._call("delete_object", bucket, **which)

        markers = {key for key in by_key if key.endswith("/")}
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(remove, by_key.keys() - markers))
        for marker in sorted(markers, reverse=True):  # some stores keep it while its folder holds anything
            remove(marker)

    def _is_file(self, path: str) -> bool:
        return (self.details(path) or {}).get("type") == "file"

    def _first(self, bucket: str, prefix: str) -> Entry | None:
        pages = self._pages("list_objects_v2", bucket, Prefix=prefix, MaxKeys=1)
        return next((entry for page in pages for entry in page.get("Contents", [])), None)

    def _entries(self, bucket: str, prefix: str, **options: str) -> Iterator[Entry]:
        for page in self._pages("list_objects_v2", bucket, Prefix=prefix, **options):
            for entry in page.get("Contents", []):
                yield _folder(f"{bucket}/{entry['Key']}") if entry["Key"].endswith("/") else _file(bucket, entry)
            for entry in page.get("CommonPrefixes", []):
                yield _folder(f"{bucket}/{entry['Prefix']}")

    def _versions(self, bucket: str, prefix: str, **options: str) -> list[Entry]:
        """With the delete markers."""
        pages = self._pages("list_object_versions", bucket, Prefix=prefix, **options)
        versions = (version for page in pages for version in page.get("Versions", []) + page.get("DeleteMarkers", []))
        return [version for version in versions if version["Key"].startswith(prefix)]  # SeaweedFS adds those above

    def _pages(self, method: str, bucket: str, **options: Any) -> Iterator[Entry]:
        place: dict[str, str] = {}
        while True:
            page = self._call(method, bucket, **options, **place)
            yield page
            if not page.get("IsTruncated"):
                return
            names = "ContinuationToken", "KeyMarker", "VersionIdMarker"
            place = {name: page[f"Next{name}"] for name in names if page.get(f"Next{name}")}

    def _call(self, method: str, bucket: str, **options: Any) -> Entry:
        return self._patiently(bucket, lambda client: client.call_s3(method, Bucket=bucket, **options))

    def _patiently[T](self, bucket: str, request: Callable[[s3fs.S3FileSystem], T]) -> T:
        def is_too_late(state: Any) -> bool:
            # A worker whose credentials have never worked is set up wrongly, and should say so soon.
            is_suspect = bucket not in self._answered and _is_about_credentials(state.outcome.exception())
            return state.seconds_since_start > (FIRST_ANSWER_SECONDS if is_suspect else OUTAGE_SECONDS)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: _is_outage(error) or _is_about_credentials(error)),
            wait=tenacity.wait_exponential(multiplier=0.25, max=3),
            stop=is_too_late,
            reraise=True,
        )
        return retrying(self._once, bucket, request)

    def _once[T](self, bucket: str, request: Callable[[s3fs.S3FileSystem], T]) -> T:
        try:
            answer = request(self._client)
        except Exception as error:
            if _is_about_credentials(error):
                self._client = _new_client()  # a client reads a credentials file only once
            raise
        self._answered.add(bucket)
        return answer


def connection() -> S3:
    """One for each process and each setting of the AWS_* variables."""
    return _connection(os.getpid(), frozenset(item for item in os.environ.items() if item[0].startswith("AWS_")))


@functools.lru_cache(maxsize=8)
def _connection(process: int, variables: frozenset[tuple[str, str]]) -> S3:
    return S3()


def _new_client() -> s3fs.S3FileSystem:
    return s3fs.S3FileSystem(
        skip_instance_cache=True,
        use_listings_cache=False,  # other processes write here too
        max_concurrency=1,  # a read is then one GET: no HEAD comes first, and no two versions are mixed
        config_kwargs={"retries": {"total_max_attempts": 1}},  # `_patiently` retries
    )


def _split(path: str) -> tuple[str, str]:
    bucket, _, key = path.partition("/")
    if re.search(r"[\0\ud800-\udfff]", key):
        raise BadKey("the name is not plain UTF-8 text")
    if len(key.encode()) > MAX_KEY_BYTES:
        raise BadKey(f"the name is longer than {MAX_KEY_BYTES:,} bytes")
    return bucket, key


def _below(key: str) -> str:
    """With the slash, which a policy for `KEY/*` asks for."""
    return key and f"{key}/"


def _file(bucket: str, listed: Entry) -> Entry:
    return {"name": f"{bucket}/{listed['Key']}", "type": "file", "size": listed["Size"], "ETag": listed.get("ETag", "")}


def _folder(path: str) -> Entry:
    return {"name": path.rstrip("/"), "type": "directory", "size": 0}


def _is_shown(version: Entry) -> bool:
    return version["IsLatest"] and "Size" in version  # a delete marker has no size


def _unless_denied[T](listing: Callable[[], T]) -> T | None:
    try:
        return listing()
    except OSError as error:
        if _is_denied(error):
            return None
        raise


def _answer(error: BaseException) -> Entry:
    """What the server said. s3fs raises an OSError in its place, whose type tells too little."""
    return error.__cause__.response if isinstance(error.__cause__, boto.ClientError) else {}


def _code(error: BaseException) -> str | None:
    return _answer(error).get("Error", {}).get("Code")


def _status(error: BaseException) -> int | None:
    return _answer(error).get("ResponseMetadata", {}).get("HTTPStatusCode")


def _is_denied(error: BaseException) -> bool:
    return _code(error) in ("AccessDenied", "NotImplemented") and not _is_about_credentials(error)


def _is_outage(error: BaseException) -> bool:
    dropped = boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, aiohttp.ClientError
    is_busy = _status(error) in BUSY_STATUSES or _code(error) in BUSY_CODES
    return is_busy or isinstance(error, (*dropped, ConnectionError, TimeoutError))


def _is_about_credentials(error: BaseException) -> bool:
    if isinstance(error.__cause__, boto.ClientError):
        return _code(error) in STALE_CREDENTIAL_CODES or error.__cause__.operation_name in CREDENTIAL_OPERATIONS
    unfetched = boto.CredentialRetrievalError, boto.MetadataRetrievalError, boto.TokenRetrievalError
    # A missing file is here a token's, which is being replaced. botocore has no class for a refresh that is stale.
    return isinstance(error, (*unfetched, boto.NoCredentialsError, FileNotFoundError)) or "still expired" in str(error)
