"""Which of S3's errors are about one object, and which say only that the service is busy."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from archiver.errors import ObjectRefusedError, StorageError
from archiver.objects import open_storage


@pytest.mark.parametrize(
    ("status", "code", "kind", "advice"),
    [
        (503, "SlowDown", StorageError, "no damage"),
        (500, "InternalError", StorageError, "no damage"),
        (429, "TooManyRequests", StorageError, "no damage"),
        (400, "RequestTimeout", StorageError, "no damage"),
        (400, "KMS.ThrottlingException", StorageError, "no damage"),
        (403, "AccessDenied", ObjectRefusedError, "s3:GetObject"),
        (403, "InvalidObjectState", ObjectRefusedError, "restore-object"),
    ],
)
def test_each_gets_its_kind_and_its_remedy(monkeypatch, status, code, kind, advice):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(f"<Error><Code>{code}</Code><Message>No</Message></Error>".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name, value in {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "MAX_ATTEMPTS": "1"}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        with pytest.raises(StorageError, match=advice) as raised:
            open_storage("s3://bucket").get("key")
    assert raised.type is kind
