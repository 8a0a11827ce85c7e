"""An open connection on the event loop: large reads, gathered writes and the keep-alive."""

import asyncio
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from volition.brokers import packets
from volition.brokers.connect import Connection

_CHUNK: Final = 1 << 16
_NOT_NOW: Final = (BlockingIOError, InterruptedError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
SILENT: Final = "it stopped answering"


class Wire:
    """Calls ``on_packet(header, body, whole)`` for each packet, then ``on_burst()``.

    Of a packet longer than ``largest`` only the start is kept, and ``whole`` is false.
    """

    def __init__(
        self,
        connection: Connection,
        largest: int,
        on_packet: Callable[[int, bytes, bool], None],
        on_burst: Callable[[], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[str] = self._loop.create_future()
        """Done, with the cause, once the connection has ended."""
        self.reading = False
        self.pings = self.pongs = 0
        """How many were sent, and answered. An answer shows that all before its ping arrived."""
        self._on_pongs: deque[Callable[[], None] | None] = deque()
        self._connection = connection
        self._socket = connection.socket
        self._fd = connection.socket.fileno()
        self._layered = hasattr(connection.socket, "pending")
        self._largest = largest
        self._on_packet = on_packet
        self._on_burst = on_burst
        self._incoming = bytearray()
        self._to_skip = 0
        self._outgoing = bytearray()
        self._blocked = False
        self._silent_beats = 0
        self._timer = self._loop.call_later(connection.keepalive / 2, self._beat)
        self.set_reading(True)

    def send(self, data: bytes) -> None:
        """Queue bytes. All that is sent in one turn of the loop leaves in one write."""
        if not self._outgoing:
            self._loop.call_soon(self.flush)
        self._outgoing += data

    def ping(self, on_pong: Callable[[], None] | None = None) -> None:
        """Have the broker confirm that it has read all that was sent so far."""
        self.pings += 1
        self._on_pongs.append(on_pong)
        self.send(packets.PING)

    def take_pong(self) -> None:
        """The broker has answered the oldest ping."""
        if self._on_pongs:
            self.pongs += 1
            if on_pong := self._on_pongs.popleft():
                on_pong()

    def flush(self) -> None:
        """Write as much as the socket takes now, and the rest when it can."""
        if self.closed.done():
            return
        outgoing = self._outgoing
        try:
            while outgoing and (sent := self._socket.send(outgoing[:_CHUNK])):
                del outgoing[:sent]
        except _NOT_NOW:
            pass
        except OSError as error:
            self.close(error.strerror or str(error))
            return
        if self._blocked != bool(outgoing):
            self._blocked = bool(outgoing)
            if outgoing:
                self._loop.add_writer(self._fd, self.flush)
            else:
                self._loop.remove_writer(self._fd)

    def confirm(self) -> None:
        """Have TCP acknowledge what was read now, and not in 40 ms.

        Until then a broker without ``TCP_NODELAY``, as Mosquitto is by default, sends nothing more.
        """
        if hasattr(socket, "TCP_QUICKACK") and not (self._outgoing or self.closed.done()):
            same = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, self._fd)
            with suppress(OSError):
                same.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            same.detach()

    def set_reading(self, reading: bool) -> None:
        """While this is off, TCP holds the broker back."""
        if reading == self.reading or self.closed.done():
            return
        self.reading = reading
        if reading:
            self._loop.add_reader(self._fd, self._read)
            self._loop.call_soon(self._read)  # TLS may hold bytes that the socket no longer shows.
        else:
            self._loop.remove_reader(self._fd)

    def close(self, cause: str) -> None:
        """End the connection, if it has not ended."""
        if not self.closed.done():
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
            self._timer.cancel()
            self._socket.close()
            self.reading = False
            self.closed.set_result(cause)

    def _beat(self) -> None:
        # Beats are counted, not seconds, so that a stall of our own is not blamed on the broker.
        self._silent_beats = self._silent_beats + 1 if self.reading else 0
        if self._silent_beats > 3:
            self.close(SILENT)
        else:
            self.ping()
            self._timer = self._loop.call_later(self._connection.keepalive / 2, self._beat)

    def _read(self) -> None:
        if not self.reading:
            return
        ended = self._receive()
        try:
            self._split()
        except (IndexError, ValueError):
            ended = "it sent a malformed packet"
        if ended:
            self.close(ended)
        elif self._layered and self.reading and self._socket.pending():
            self._loop.call_soon(self._read)
        self._on_burst()

    def _receive(self) -> str | None:
        """Take in up to a chunk. The result is why the connection ended, if it has."""
        wanted = _CHUNK
        try:
            while wanted > 0:
                data = self._socket.recv(_CHUNK)
                if not data:
                    return "it closed the connection"
                self._silent_beats = 0
                self._incoming += data
                # TLS and websockets give one record a call; TCP has given all that it had.
                wanted = wanted - len(data) if self._layered else 0
        except _NOT_NOW:
            pass
        except OSError as error:
            return error.strerror or str(error)
        return None

    def _split(self) -> None:
        data, size, largest = self._incoming, len(self._incoming), self._largest
        at, on_packet, is_closed = self._to_skip, self._on_packet, self.closed.done
        while (start := at + 2) <= size and not is_closed():
            length = data[at + 1]
            if length > 127:
                try:
                    length, start = packets.read_length(data, at + 1)
                except IndexError:
                    break
            whole = length <= largest
            end = start + (length if whole else largest)
            if end > size:
                break
            on_packet(data[at], bytes(data[start:end]), whole)
            at = start + length
        self._to_skip = max(0, at - size)
        del data[:at]
