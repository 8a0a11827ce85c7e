"""Each shipped module, taught in words for the devices of examples/house, and then run."""

import shutil
from pathlib import Path

import pytest

from tests.teaching.test_reading import read
from volition.agent.location import AgentLocation
from volition.agent.module_files import install
from volition.plans.loader import SHIPPED
from volition.teaching.module_phrases import PHRASES
from volition.teaching.rule import Declined
from volition.teaching.teacher import Teacher
from volition.testing import VirtualAgent

HOUSE = Path(__file__).parents[2] / "examples" / "house"


@pytest.fixture
def teach(tmp_path):
    settings = (HOUSE / "agent.toml").read_text().partition("[[modules]]")[0]
    (tmp_path / "agent.toml").write_text(settings)
    shutil.copy(HOUSE / "devices.json", tmp_path)

    def teach(sentence, module):
        proposal = Teacher(AgentLocation(tmp_path)).propose(sentence, seconds=0.01)
        assert proposal.name == f"my_{module}"
        install(tmp_path, proposal.files)
        return VirtualAgent(tmp_path)

    return teach


def test_every_module_without_a_guard_is_teachable(teach):
    plans = {each.stem: each.with_suffix(".asl").read_text() for each in SHIPPED.glob("*.toml")}
    powers = ("bdi::forbidden", "bdi::approval", "bdi::trust")
    assert {name for name in plans if not any(map(plans[name].count, powers))} == set(PHRASES)
    with pytest.raises(Declined, match=r"leak_shutoff.*guard.*\[\[modules\]\]"):
        teach("Protect the house from leaks", "leak_shutoff")


def test_appliance_finished(teach):
    agent = teach("Tell Bob when the washer is done", "appliance_finished")
    agent.device("sensor.washer_power", state=500)
    agent.advance("30m")
    agent.forbid(call="notify(_, _, _)")
    agent.device("sensor.washer_power", state=1)
    agent.advance("9m")
    agent.expect(call='notify(_, _, "bob")')


def test_low_battery(teach):
    agent = teach("Tell me when any battery is low", "low_battery")
    agent.device("sensor.hall_battery", state=90)
    agent.device("sensor.cellar_battery", state=90)
    agent.advance("1d")
    agent.forbid(call="notify(_, _, _)")
    agent.device("sensor.cellar_battery", state=5)
    agent.advance("1d")
    agent.expect(call="notify(_, _, _)")


def test_thermostat(teach):
    agent = teach("Keep the study at 21 degrees", "thermostat")
    agent.device("switch.study_heater", state="off")
    agent.device("sensor.study_temperature", state=20.5)
    agent.advance("10m")
    agent.expect(action='dev::set("switch.study_heater", "on")')
    agent.device("sensor.study_temperature", state=21.5)
    agent.advance("10m")
    agent.expect(action='dev::set("switch.study_heater", "off")')


def test_humidity_fan(teach):
    agent = teach("Run the bathroom fan when someone takes a shower", "humidity_fan")
    agent.device("fan.bathroom", state="off")
    agent.device("sensor.bathroom_humidity", state=50)
    agent.advance("1h")
    agent.forbid(action="dev::set(_, _)")
    agent.device("sensor.bathroom_humidity", state=75)
    agent.expect(action='dev::set("fan.bathroom", "on")')


def test_motion_light(teach):
    agent = teach("Make the hall light motion activated, and off after 2 minutes", "motion_light")
    agent.device("light.hall", state="off")
    agent.device("binary_sensor.hall_motion", state="on")
    agent.expect(action='dev::set("light.hall", "on")')
    agent.device("binary_sensor.hall_motion", state="off")
    agent.advance("121s")
    agent.expect(action='dev::set("light.hall", "off")')


def test_irrigation(teach):
    agent = teach("Water the lawn at 1 pm for 20 minutes unless it has rained", "irrigation")
    agent.device("valve.lawn", state="closed")
    agent.device("sensor.rain_total", state=0)
    agent.advance("79m")
    agent.expect(action='dev::set("valve.lawn", "open")')
    agent.forbid(action="dev::set(_, _)")
    agent.advance("2m")
    agent.expect(action='dev::set("valve.lawn", "closed")')
    agent.device("sensor.rain_total", state=20)
    agent.advance("1d")
    agent.forbid(action='dev::set(_, "open")')


def test_presence_simulation(teach):
    sentence = "Make the house look lived in with the lounge light while holiday is on"
    agent = teach(sentence, "presence_simulation")
    agent.device("light.lounge", state="off")
    agent.device("switch.holiday", state="off")
    agent.advance("1d")
    agent.forbid(action="dev::set(_, _)")
    agent.device("switch.holiday", state="on")
    agent.advance("1d")
    agent.expect(action='dev::set("light.lounge", "on")')


def test_cheap_charging(teach):
    agent = teach(
        "Charge the car for 1 hour when electricity is cheapest, by 3 pm", "cheap_charging"
    )
    hours = {12: 0.3, 13: 0.1, 14: 0.2}
    prices = [{"start": f"2027-01-14T{h}:00+01:00", "value": v} for h, v in hours.items()]
    agent.device("sensor.electricity_price", attributes={"raw_today": prices})
    agent.device("switch.wallbox", state="off")
    agent.advance("59m")
    agent.forbid(action="dev::set(_, _)")
    agent.advance("2m")
    agent.expect(action='dev::set("switch.wallbox", "on")')


def test_door_left_open(teach):
    sentence = "Keep reminding me every 10 minutes when the garage is left open for 5 minutes"
    agent = teach(sentence, "door_left_open")
    agent.device("cover.garage", state="open")
    agent.advance("16m")
    agent.expect(call=["notify(_, _, _)"] * 2)
    agent.forbid(call="notify(_, _, _)")


def test_the_house_takes_the_sentence_in_its_readme():
    sentence = (HOUSE / "README.md").read_text().partition("volition teach")[2].split('"')[1]
    around = Teacher(AgentLocation(HOUSE)).around
    assert read(sentence, around=around).startswith("When House Back door has been open for 5 min")
    with pytest.raises(Declined, match="left door"):
        read("When the left door opens, notify me", around=around)
