"""Operators' requests reach an agent through the database, wherever the agent runs."""

import json
import time
from contextlib import suppress
from typing import Any, Final

from psycopg import Connection

from volition.store.postgres.address import Address, Unreachable
from volition.store.postgres.schema import IS_HELD, stored_format
from volition.store.postgres.session import patiently
from volition.store.postgres.store import PostgresStore

TAKE: Final = """
    UPDATE volition_requests SET taken = true WHERE NOT taken AND epoch = ANY(%b::bigint[])
    RETURNING id, epoch, route, body
"""
_POST: Final = f"""
    WITH agent AS (
        SELECT epoch, owner FROM volition_agents WHERE name = %s AND state = 'running' AND {IS_HELD}
    ), posted AS (
        INSERT INTO volition_requests (epoch, route, body) SELECT epoch, %s, %s FROM agent
        RETURNING id
    )
    SELECT id, pg_notify('volition_' || owner, '') FROM agent, posted
"""
_NEWS: Final = f"""
    SELECT answer, {IS_HELD} FROM volition_requests LEFT JOIN volition_agents USING (epoch)
    WHERE volition_requests.id = %s
"""
GRACE: Final = 3.0
"""Seconds for which an owner may be away, as it is while it connects again."""


class Abandoned(Exception):
    """The agent stopped, or moved, before it answered."""


def ask(address: Address, name: str, route: str, body: object, timeout: float | None) -> Any:
    """An agent's answer, or None if it is not running. Raises ``TimeoutError`` or ``Abandoned``."""
    with address.connect() as db:
        posted = stored_format(db) and db.execute(_POST, [name, route, json.dumps(body)]).fetchone()
        if not posted:
            return None
        try:
            return json.loads(_await_answer(db, posted[0], timeout))
        finally:  # An agent that has not taken it by now never will.
            with suppress(Unreachable), address.explained():
                db.execute("DELETE FROM volition_requests WHERE id = %s", [posted[0]])


def _await_answer(db: Connection[Any], id: int, timeout: float | None) -> str:
    began = seen = time.monotonic()
    while news := db.execute(_NEWS, [id]).fetchone():
        (answer, is_held), now = news, time.monotonic()
        if answer is not None:
            return str(answer)
        seen = now if is_held else seen
        if now - seen > GRACE:
            break
        if timeout is not None and now - began > timeout:
            raise TimeoutError
        time.sleep(min(0.25, 0.005 + (now - began) / 10))
    raise Abandoned


async def answer(store: PostgresStore, id: int, route: str, body: str) -> None:
    """Have an agent answer a request that was taken for it."""
    if store.respond is None:
        return
    text = json.dumps(await store.respond(route, json.loads(body)))
    update = "UPDATE volition_requests SET answer = %s WHERE id = %s"
    await patiently(lambda: store.session.run(update, [text, id]))
