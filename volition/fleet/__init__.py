"""Many agents on Ray and PostgreSQL. This needs the extra ``fleet``."""


class FleetError(Exception):
    """The fleet cannot run. The message says why, and what to do."""
