"""A service that registers itself with the Nacos SDK: `provider.py NACOS_ADDRESS IP PORT`.

On SIGTERM it does what servers commonly do: it stops listening, finishes its calls and exits.
"""

import asyncio
import signal
import sys

from v2 import nacos

from line_protocol import Client, require
from nacos3_agent import settings

WORK_SECONDS = 0.3


async def answer(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await asyncio.sleep(WORK_SECONDS)
    writer.write(b"done")
    writer.close()


async def main(registry: str, ip: str, port: int) -> None:
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    server = await asyncio.start_server(answer, ip, port)
    sdk = await nacos.NacosNamingService.create_naming_service(
        settings(Client(1, registry, "", "", ""))
    )
    instance = nacos.RegisterInstanceParam(service_name="orders", ip=ip, port=port)
    require(await sdk.register_instance(instance))
    await stopping.wait()
    server.close()
    await asyncio.sleep(3 * WORK_SECONDS)
    await sdk.shutdown()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
