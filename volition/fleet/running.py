"""From a fleet's folder to a running fleet."""

import asyncio
import os
import secrets
import shlex
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from volition.agent.homes import point_to
from volition.agent.layout import PRIVATE
from volition.fleet import FleetError, cluster
from volition.fleet.members import Members, members_of
from volition.fleet.orders import Orders
from volition.store.postgres import schema
from volition.store.postgres.address import Address

if TYPE_CHECKING:
    from volition.fleet.driver import Driver

log = structlog.get_logger()


def run_fleet(
    fleet: Path, url: str, shards: int | None, ray: str | None, log_level: str, log_format: str
) -> tuple[int, int | None]:
    """Gives the exit code, and the signal that stopped it. Raises ``FleetError``."""
    address, members = Address(url), members_of(fleet)
    for problem in members.problems:
        log.error("agents are left out", details=str(problem), always=True)
    _refuse_state_files(members)
    embedded = [url for url in members.brokers if url.lower().startswith("embedded:")]
    if embedded and ray:
        first = members.homes[members.brokers[embedded[0]][0]]
        raise FleetError(f"{first} has an embedded broker. On a cluster it needs a real one.")
    with address.connect() as db:
        schema.prepare(db)
    point_to(address, fleet / PRIVATE)
    homes, variables = members.homes, members.variables
    if ray:  # There a shard's working folder is a copy of the fleet's.
        homes = {n: replace(h, folder=h.folder.relative_to(fleet)) for n, h in homes.items()}
    else:
        variables = variables | {"HOME"}
    orders = Orders(
        number=0,
        run=secrets.token_hex(8),
        homes=homes,
        societies=list(members.brokers.values()),
        store=address.secret,
        environment={name: os.environ[name] for name in variables if name in os.environ},
        log_level=log_level,
        log_format=log_format,
        prefixed=len(homes) > 1,
    )
    log.info("starting", agents=len(homes), store=str(address), ray=ray or "local")
    with cluster.joined(ray, fleet):
        from volition.fleet.driver import Driver

        driver = Driver(orders, shards)
        return asyncio.run(_run(driver, embedded)), driver.signal


def _refuse_state_files(members: Members) -> None:
    if stored := [str(home) for home in members.homes.values() if home.state_file.exists()]:
        paths = shlex.join(stored[:5]) + " ..." * (len(stored) > 5)
        raise FleetError(
            f"{len(stored):,} of these agents would leave behind a state in SQLite. "
            f"Move it first: volition move {paths} --to URL"
        )


async def _run(driver: "Driver", embedded: list[str]) -> int:
    async with AsyncExitStack() as stack:
        for url in embedded:
            await _host_broker(url, stack)
        return await driver.run()


async def _host_broker(url: str, stack: AsyncExitStack) -> None:
    from volition.brokers.embedded import EmbeddedBrokerError, embedded_broker
    from volition.brokers.settings import BrokerSettings

    try:
        where = BrokerSettings.model_validate({"url": url}).url
    except ValueError:  # Its agents will say what is wrong with it.
        return
    try:
        await stack.enter_async_context(embedded_broker(where.host, where.port))
    except EmbeddedBrokerError as error:
        raise FleetError(str(error)) from None
