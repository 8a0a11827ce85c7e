"""The example house, with all ten shipped modules, on a virtual clock and on a real broker."""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.daemon import Daemon, eventually, listed, volition
from volition.agent.module_catalogue import catalogue
from volition.cli import app
from volition.plans.loader import SHIPPED

HOUSE = Path(__file__).parents[2] / "examples" / "house"
QUICK = {
    '"The washer"': 'start_after = "2s", finish_after = "2s"',
    '"cover.garage"': 'after = "1s"',
    '"light.bedroom"]': 'away_for = "1s", off_for = "2s", start = "00:00", end = "24:00"',
}
"""Parameters to add after each of these, so that the test need not wait for minutes."""
AT_REST = {"mains": "open", "lawn": "closed", "garage": "closed", "car_charge": 50}
AT_REST |= {"washer_power": 0, "bathroom_humidity": 50, "study_temperature": 25}
AT_REST |= {"hall_battery": 90, "cellar_battery": 7}


@pytest.mark.timeout(300)  # It runs 40 scenarios.
def test_it_uses_every_shipped_module_in_80_lines_and_each_passes_its_scenarios():
    settings = (HOUSE / "agent.toml").read_text()
    assert len(settings.splitlines()) <= 80 and not list(HOUSE.rglob("*.py"))
    assert all(f'use = "{entry["name"]}"' in settings for entry in catalogue())
    result = CliRunner().invoke(app, ["test", str(HOUSE)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    tested = {line.split()[2] for line in result.output.splitlines() if line.startswith("ok ")}
    assert len(tested) == 10
    assert "Every plan ran." not in result.output


@pytest.fixture
def notifications(monkeypatch):
    """The title and text of each message that a recipient's service has taken."""
    taken = []

    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            taken.append((body["title"], body["message"]))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ("ANN_URL", "BOB_URL"):
            monkeypatch.setenv(name, f"json://127.0.0.1:{server.server_port}")
        yield taken
        server.shutdown()


@pytest.fixture
def devices(broker):
    """Announced devices at rest, which obey their commands."""
    announcement = (HOUSE / "announcement.json").read_text()

    def obey(client, _, message):
        command = message.payload.decode()
        state = {"OPEN": "open", "CLOSE": "closed"}.get(command, command)
        client.publish(message.topic.removesuffix("/set"), state, 1, retain=True)

    with broker.client("house/+/set") as firmware, broker.client("house/#", "phone/#") as client:
        firmware.paho.on_message = obey
        client.publish("homeassistant/device/house/config", announcement, retain=True)
        for name, component in json.loads(announcement)["components"].items():
            state = AT_REST.get(name, 0 if component["p"] == "sensor" else "OFF")
            client.publish(f"house/{name}", state, retain=True)
        yield client


def test_all_ten_work_after_a_broken_file_and_a_kill(
    tmp_path, broker, devices, notifications, monkeypatch
):
    monkeypatch.setenv("MQTT_URL", broker.url)
    folder = tmp_path / "house"
    (folder / "modules").mkdir(parents=True)
    settings = (HOUSE / "agent.toml").read_text() + 'with.min_cycle = "1s"\n'
    for place, parameters in QUICK.items():
        settings = settings.replace(place, f"{place}, {parameters}")
    (folder / "agent.toml").write_text(settings)
    for file in SHIPPED.glob("leak_shutoff.*"):
        shutil.copy(file, folder / "modules")

    def report(**states):
        for name, state in states.items():
            devices.publish(f"house/{name}", state, retain=True)

    def commanded(name, command):
        daemon.wait_until(lambda: command in devices.payloads(f"house/{name}/set"))

    def believes(name):
        return any(belief["name"].endswith(name) for belief in listed("beliefs", folder))

    with Daemon(folder) as daemon:
        report(washer_power=900)
        eventually(lambda: believes("running"))
        with (folder / "modules" / "leak_shutoff.asl").open("a") as plans:
            plans.write("+oops <- ")
        daemon.wait_for_log("a module does not load")
        daemon.kill()
        daemon.start()
        states = {module["name"]: module["state"] for module in listed("modules", folder)}
        assert states.pop("leak") == "degraded" and list(states.values()) == ["enabled"] * 9
        assert devices.payloads("house/+/set") == []

        now = time.time()
        prices = [{"start": now + hour * 3600 - 60, "value": hour} for hour in range(26)]
        devices.publish("house/electricity_price/attributes", json.dumps({"raw_today": prices}))
        report(hall_motion="ON", washer_power=1, cellar_leak="ON", bathroom_humidity=80)
        report(holiday="ON", garage="open", study_temperature=5, car_plugged="ON")
        volition("goal", folder, "batteries::digest")
        volition("goal", folder, "garden::water")
        devices.wait_for("phone/ask")
        devices.publish("phone/reply", '{"action": "CLOSE_garage"}')

        for name in ("hall", "wallbox", "bathroom", "lounge", "study_heater"):
            commanded(name, "ON")
        commanded("lawn", "OPEN")
        commanded("mains", "CLOSE")
        commanded("garage", "CLOSE")
        assert believes("slot")
        expected = {
            ("washer", "The washer has finished."),
            ("batteries", "House Cellar battery: 7%"),
            ("leak", "Leak at House Cellar leak. Shutting the water off."),
            ("garage", "House Garage is open."),
        }
        eventually(lambda: set(notifications) == expected, lambda: notifications)
