"""In the place of an API server, for the answers that a real one cannot be made to give."""

import json
from http.server import BaseHTTPRequestHandler

from support.web import LoopbackServer


class ApiServer(LoopbackServer):
    """`answer(request)` replies to each request. `seen` has their methods, paths and bodies."""

    def __init__(self, answer):
        super().__init__(_Request)
        self.answer = answer
        self.seen = []

    def kubeconfig(self, path, user=None):
        path.write_text(json.dumps(kubeconfig_of(self.url, user or {"token": "s3cret"})))
        return str(path)


def kubeconfig_of(url, user):
    return {
        "clusters": [{"name": "it", "cluster": {"server": url}}],
        "users": [{"name": "me", "user": user}],
        "contexts": [{"name": "here", "context": {"cluster": "it", "user": "me"}}],
        "current-context": "here",
    }


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.command, self.path, body))
        self.close_connection = True
        self.server.answer(self)

    do_POST = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def reply(self, status, document, headers=None):
        content = (document if isinstance(document, str) else json.dumps(document)).encode()
        self._begin(status, {"Content-Length": len(content), **(headers or {})})
        self.wfile.write(content)

    def stream(self, chunks, *, is_whole=True):
        self._begin(200, {"Transfer-Encoding": "chunked"})
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n" if is_whole else b"")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
