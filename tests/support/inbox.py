"""A webhook and a mail server on 127.0.0.1 that keep what they are sent."""

import json
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, TCPServer
from threading import Thread


class _Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(posted | {"path": self.path})
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Smtp(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                mail = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(message_from_bytes(mail, policy=policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def _serving(server, scheme):
    server.received, server.status = [], 200
    server.url = f"{scheme}://127.0.0.1:{server.server_address[1]}"
    with server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def webhook():
    """`received` has each JSON body, with its `path`. Set `status` to make it fail."""
    return _serving(HTTPServer(("127.0.0.1", 0), _Webhook), "http")


def mail_server():
    """`received` has each message."""
    return _serving(TCPServer(("127.0.0.1", 0), _Smtp), "mailto")
