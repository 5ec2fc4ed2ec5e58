"""Drives pynsq's reader."""

import nsq

from line_protocol import Request, emit, serve


async def consume(request: Request) -> None:
    def handle(message: nsq.Message) -> bool:
        emit(request.feed, message.body.decode())
        return True

    # The reader starts itself on the running event loop.
    nsq.Reader(
        request.name,
        request.channel,
        message_handler=handle,
        lookupd_http_addresses=[request.client.server],
        lookupd_poll_interval=1,
        max_in_flight=100,
    )


if __name__ == "__main__":
    serve(consume)
