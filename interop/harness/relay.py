"""A TCP relay that shows what an SDK and the server say to each other."""

import contextlib
import socket
import threading

from .rollcall import Rollcall
from .site import GRPC_OFFSET, Site


class Relay:
    """Stands in front of the Nacos HTTP and gRPC ports. Its threads end when it is cut."""

    def __init__(self, site: Site, server: Rollcall) -> None:
        port = site.port()
        self.nacos = f"{site.ip}:{port}"
        self.to_server = bytearray()
        self.to_client = bytearray()
        self._sockets: list[socket.socket] = []
        self._lock = threading.Lock()
        self._is_cut = False
        self.point_at(server)
        site.callback(self.cut)
        for offset in (0, GRPC_OFFSET):
            listener = self._own(socket.create_server((site.ip, port + offset)))
            threading.Thread(target=self._accept, args=(listener, offset), daemon=True).start()

    def point_at(self, server: Rollcall) -> None:
        """Connections that are open stay where they are."""
        self._ip, self._nacos_port = server.nacos.rpartition(":")[0], server.nacos_port

    def cut(self) -> None:
        """Ends every connection, and refuses new ones."""
        with self._lock:
            self._is_cut = True
            for connection in self._sockets:
                _shut_down(connection)
                connection.close()

    def _own(self, connection: socket.socket) -> socket.socket:
        with self._lock:
            self._sockets.append(connection)
            if self._is_cut:
                connection.close()
        return connection

    def _accept(self, listener: socket.socket, offset: int) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._own(listener.accept()[0])
                upstream = (self._ip, self._nacos_port + offset)
                try:
                    server = self._own(socket.create_connection(upstream))
                except OSError:
                    _shut_down(client)
                    continue
                for route in (client, server, self.to_server), (server, client, self.to_client):
                    threading.Thread(target=_copy, args=route, daemon=True).start()


def _copy(source: socket.socket, sink: socket.socket, record: bytearray) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(65536):
            record.extend(chunk)
            sink.sendall(chunk)
    _shut_down(sink)


def _shut_down(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
