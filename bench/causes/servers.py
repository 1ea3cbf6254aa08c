"""Slow servers for the runs to wait for. They listen on loopback, or on a Unix socket."""

from __future__ import annotations

import http.server
import socketserver
import threading
import time

from causes.case import Stage


def serve(stage: Stage, server: socketserver.BaseServer) -> None:
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    stage.cleanup.callback(server.server_close)
    stage.cleanup.callback(server.shutdown)


def web_server(stage: Stage, delay_s: float) -> str:
    """The URL of a server that takes that long over each answer."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(delay_s)
            self.send_response(200)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        def handle_error(self, request: object, client_address: object) -> None:
            """A client that gives up is part of some runs."""

    server = Server(("127.0.0.1", 0), Handler)
    serve(stage, server)
    return f"http://127.0.0.1:{server.server_port}/"


def local_daemon(stage: Stage, delay_s: float) -> str:
    """The path of a socket whose server answers each line after that long."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            for line in self.rfile:
                time.sleep(delay_s)
                self.wfile.write(line)

    path = str(stage.folder / "daemon.sock")
    serve(stage, socketserver.UnixStreamServer(path, Handler))
    return path
