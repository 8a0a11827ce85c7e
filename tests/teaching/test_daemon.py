"""Teaching a running agent, whose devices and history come from a real broker."""

import json

from tests.daemon import Daemon, eventually, listed, volition, write_agent
from tests.llm.server import Server
from volition.agent.location import AgentLocation
from volition.teaching.teacher import Teacher

CONFIG = '[devices]\ndiscovery = true\n[ask]\ntools = ["dev::set"]\n'
DOOR = {"name": "Back door", "state_topic": "door", "device_class": "door"}
LAMP = {"name": "Porch light", "command_topic": "lamp/set"}


def test_a_rule_is_replayed_on_the_history_and_then_acts_in_the_running_agent(tmp_path, broker):
    folder = write_agent(tmp_path / "house", "ready.", CONFIG, broker=broker.url)
    with broker.client("lamp/set", "volition/house/status") as client, Daemon(folder):
        client.wait_for_status("house")
        client.publish("homeassistant/binary_sensor/door/config", json.dumps(DOOR), retain=True)
        client.publish("homeassistant/light/lamp/config", json.dumps(LAMP), retain=True)
        client.publish("door", "ON", retain=True)
        eventually(lambda: "on" in [entity["state"] for entity in listed("devices", folder)])

        sentence = "When the back door opens, turn on the porch light"
        taught = volition("teach", folder, sentence, "--yes", "--for", "10ms")
        assert taught.returncode == 0, taught.stderr
        assert taught.stdout.partition("it would have done this:")[2].count("lamp/set") == 1
        eventually(lambda: listed("modules", folder))
        assert client.payloads("lamp/set") == []

        client.publish("door", "OFF")
        client.publish("door", "ON")
        client.wait_for("lamp/set")

        plans = next((folder / "modules").glob("*.asl"))
        plans.write_text(plans.read_text().replace('porch_light", "on")', 'porch_light", "off")'))

        def is_switched_off():
            client.publish("door", "OFF")
            client.publish("door", "ON")
            return any("OFF" in str(payload) for payload in client.payloads("lamp/set"))

        eventually(is_switched_off)
        assert volition("disable", folder, plans.stem).returncode == 0
        assert "disabled" in str(listed("modules", folder))
        for path in (plans, plans.with_suffix(".toml")):
            path.unlink()
        eventually(lambda: not listed("modules", folder))


def test_a_running_agent_records_the_model_calls_of_teach(tmp_path):
    with Server() as server:
        server.script = [json.dumps({"option": "yes"})]
        model = f'[[models]]\nname = "local"\nurl = "{server.url}"\nmodel = "m"\n'
        folder = write_agent(tmp_path / "house", '!go. +!go <- .print("up").', model)
        with Daemon(folder):
            eventually((folder / ".volition" / "console.json").exists)
            assert Teacher(AgentLocation(folder)).models.choose("it pours", ["Rain is on"]) == 0
            assert listed("usage", folder)["purposes"]["teach"]["calls"] == 1
