"""Moving an agent's state, so that its commands find it afterwards. Each says what it did."""

from volition.agent.homes import POINTER, Home, point_to
from volition.store.postgres import moving
from volition.store.postgres.address import Address
from volition.store.postgres.state import DatabaseState


def to_postgres(home: Home, url: str) -> str:
    """From its state file."""
    address = Address(url)
    if not home.state_file.exists():
        return "it has no state file to move"
    state = DatabaseState(address, home.name)
    moving.to_database(home.state_file, state, lambda: point_to(address, home.private))
    return f"moved to {address}; the file is kept as {home.private / moving.ASIDE}"


def to_sqlite(home: Home, url: str | None) -> str:
    """From the database given, or else the one that it last used."""
    address = Address(url) if url else home.last_database
    if not (address and moving.to_file(DatabaseState(address, home.name), home.state_file)):
        return f"{address} holds no state of it" if address else "its state is in no database"
    (home.private / POINTER).unlink(missing_ok=True)
    return f"moved from {address} to {home.state_file}"
