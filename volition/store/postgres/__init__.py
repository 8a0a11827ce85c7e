"""The states of many agents in one PostgreSQL database. This needs the extra ``fleet``."""

from importlib.util import find_spec

from volition.runtime.ports import StoreError

if find_spec("psycopg") is None:
    raise StoreError(
        "PostgreSQL needs psycopg. In a clone of Volition, run: pip install '.[fleet]'"
    )
