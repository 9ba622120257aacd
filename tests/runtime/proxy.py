"""A loopback proxy before the S3 server, for the answers of AWS and of other stores that SeaweedFS never gives."""

import contextlib
import http.client
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

DENIED = 403, "AccessDenied"


@dataclass
class Request:
    method: str
    key: str
    query: dict[str, str]
    headers: Message

    @property
    def is_about_versions(self):
        return "versions" in self.query or "versionId" in self.query


class Proxy(ThreadingHTTPServer):
    """`before(request)` and `after(request, status)` may return a status and a code, which is then the answer."""

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.requests = urlsplit(endpoint).netloc, []
        self.before, self.after = lambda request: None, lambda request, status: None

    def fail_next(self, count, answer):
        answers = iter([answer] * count)
        self.before = lambda request: next(answers, None)


@contextlib.contextmanager
def proxied(s3):
    with Proxy(s3.variables["AWS_ENDPOINT_URL"]) as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.server_port}")
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        key, query = unquote(url.path)[1:].partition("/")[2], dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, key, query, self.headers)
        self.server.requests.append(request)
        if refusal := self.server.before(request):
            return self.refuse(*refusal)
        with contextlib.closing(http.client.HTTPConnection(self.server.target)) as server:
            server.request(self.command, self.path, body, dict(self.headers))
            response = server.getresponse()
            content = response.read()
        if refusal := self.server.after(request, response.status):
            return self.refuse(*refusal)
        headers = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
        return self.send(response.status, {"Content-Length": len(content)} | headers, content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def refuse(self, status, code):
        content = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()
        self.send(status, {"Content-Length": len(content)}, content)

    def send(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
