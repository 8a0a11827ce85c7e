"""Calling a running agent's control API."""

import json
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Final

HOST: Final = "127.0.0.1"
ADDRESS_FILE: Final = Path(".volition", "console.json")
"""Inside an agent's folder: the port and the token, which only the owner can read."""
TIMEOUT: Final = 30


class ConsoleError(Exception):
    """The agent cannot be reached, or has refused the request."""


class Absent(ConsoleError):
    """The agent is not running."""


def inspector_link(folder: Path) -> str:
    """The running agent's inspector. A browser sends the part after # to no server."""
    address = json.loads((folder / ADDRESS_FILE).read_bytes())
    return f"http://{HOST}:{address['port']}/#{address['token']}"


def request(folder: Path, route: str, body: dict[str, Any], *, patient: bool = False) -> Any:
    """Post to the agent in a folder and return its answer. A patient request never times out."""
    absent = Absent(f"the agent is not running. Start it with: volition run {folder}")
    try:
        address = json.loads((folder / ADDRESS_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        raise absent from None
    headers = {"Authorization": f"Bearer {address['token']}", "Content-Type": "application/json"}
    with closing(HTTPConnection(HOST, address["port"], None if patient else TIMEOUT)) as connection:
        try:
            connection.request("POST", route, json.dumps(body), headers)
            response = connection.getresponse()
            answer = json.load(response)
        except (ConnectionRefusedError, ValueError):
            raise absent from None
        except TimeoutError:
            raise ConsoleError(f"the agent did not answer in {TIMEOUT} s; see its log") from None
        except (OSError, HTTPException):
            raise ConsoleError("the agent stopped before it answered") from None
    # After a kill the file stays, and another agent may since have been given the port.
    if response.status == HTTPStatus.UNAUTHORIZED:
        raise absent
    if response.status != HTTPStatus.OK:
        raise ConsoleError(answer["error"])
    return answer
