"""A reverse proxy that shows a server under a path."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .site import Site


def strip_prefix(site: Site, prefix: str, upstream: str) -> str:
    """Returns the proxy's address. It ends with the site."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self) -> None:
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            with contextlib.closing(http.client.HTTPConnection(upstream)) as link:
                link.request(self.command, self.path.removeprefix(prefix), body, dict(self.headers))
                reply = link.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = forward

    port = site.port()
    proxy = site.enter_context(ThreadingHTTPServer((site.ip, port), Forward))
    threading.Thread(target=proxy.serve_forever).start()
    site.callback(proxy.shutdown)
    return f"{site.ip}:{port}"
