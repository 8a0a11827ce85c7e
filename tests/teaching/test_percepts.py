"""Teaching an agent that has percepts and no devices."""

import shutil
from datetime import datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.daemon import write_agent
from tests.teaching.test_reading import read
from volition.agent.location import AgentLocation
from volition.agent.module_files import install
from volition.cli import app
from volition.teaching.rule import Declined
from volition.teaching.teacher import Teacher
from volition.testing import VirtualAgent

COLD_ROOM = Path(__file__).parents[2] / "examples" / "coldroom"
SHED = """
[ask]
tools = ["light", "say"]

[[percepts]]
topic = "{Room}/air"
belief = "air(Room, Temp, Humidity)"
fields.Temp = { path = "t", type = "number" }
fields.Humidity = { path = "h", type = "number" }

[[percepts]]
topic = "{Name}/contact"
belief = "window(Name, Closed)"
fields.Closed = { type = "bool" }

[[percepts]]
topic = "{Name}/door"
belief = "door(Name, State)"
fields.State = { type = "text" }

[[percepts]]
topic = "{Room}/motion"
event = "motion(Room)"

[[actions]]
name = "light(Room, Percent)"
topic = "{Room}/light"
payload = "{Percent}"

[[actions]]
name = "say(Text)"
topic = "speaker"
payload = "{Text}"

[[actions]]
name = "unlock(Name)"
topic = "{Name}/lock"
"""


@pytest.fixture
def cold_room(tmp_path):
    return shutil.copytree(COLD_ROOM, tmp_path / "cold", ignore=shutil.ignore_patterns(".*"))


@pytest.fixture
def shed(tmp_path):
    return write_agent(tmp_path / "shed", "ready.", SHED, broker="mqtt://127.0.0.1:1883")


@pytest.fixture(scope="module")
def around():
    return Teacher(AgentLocation(COLD_ROOM)).around


def taught(folder, sentence, start="12:00"):
    proposal = Teacher(AgentLocation(folder)).propose(sentence, seconds=0.01)
    install(folder, proposal.files)
    return VirtualAgent(folder, start=datetime.fromisoformat(f"2027-01-14T{start}")), proposal


def test_a_room_that_is_not_named_is_each_room(cold_room):
    sentence = "When the door is open for five minutes after 22:00, notify me"
    agent, proposal = taught(cold_room, sentence, "22:10")
    assert proposal.findings[0] == "Checked: it loads, and passes its scenario."
    agent.send("site/a/door", "open")
    agent.advance("3m")
    agent.send("site/b/door", "open")
    agent.advance("3m")
    agent.expect(call='notify("a", "The door of room a has been open for 5 minutes.")')
    agent.forbid(call="notify(_, _)")
    agent.advance("3m")
    agent.expect(call='notify("b", _)')


def test_a_goal_and_a_condition_are_for_the_room_of_the_trigger(cold_room):
    agent, _ = taught(
        cold_room, "When any room goes above 7 degrees and the door is closed, cool it"
    )
    agent.send("site/a/door", "closed")
    agent.send("site/b/climate", {"sensor": {"temperature": 7.5}})
    agent.forbid(goal="cool(_)")
    agent.send("site/a/climate", {"sensor": {"temperature": 7.5}})
    agent.expect(action='compressor("a", "main", "ON")')


def test_at_a_time_it_acts_for_each_room_that_meets_the_condition(cold_room):
    agent, _ = taught(cold_room, "At 1pm, if a door is open or the temp is below 2, notify me")
    for room, state in {"a": "open", "b": "closed", "c": "open"}.items():
        agent.send(f"site/{room}/door", state)
    agent.advance("61m")
    agent.expect(call='notify("a", "the door of room a is open")')
    agent.expect(call='notify("c", _)')
    agent.forbid(call="notify(_, _)")


def test_a_reading_among_several_sets_it_off_only_as_it_crosses(shed):
    agent, _ = taught(shed, 'When the humidity is above 70%, say "damp"')
    for temperature, humidity in [(80, 60), (20, 71), (21, 71), (21, 75)]:
        agent.send("hall/air", {"t": temperature, "h": humidity})
    agent.expect(action='say("damp")')
    agent.forbid(action="say(_)")


def test_a_flag_is_read_by_its_name(shed):
    agent, _ = taught(shed, 'When a window opens, say "draught"')
    agent.send("east/contact", True)
    agent.forbid(action="say(_)")
    agent.send("east/contact", False)
    agent.expect(action='say("draught")')


def test_an_event_sets_off_an_action_with_a_number(shed):
    agent, _ = taught(shed, "When there is motion in the hall, set the light to 30%")
    agent.send("attic/motion")
    agent.forbid(action="light(_, _)")
    agent.send("hall/motion")
    agent.expect(action='light("hall", 30)')


def test_a_name_that_the_agent_has_not_come_across_is_pointed_out(shed):
    agent, proposal = taught(shed, 'When the back door closes, say "shut"')
    assert [line.split('"')[1] for line in proposal.findings[:2]] == ["back", "closed"]
    agent.send("back/door", "closed")
    agent.forbid(action="say(_)")
    agent.send("back/door", "open")
    agent.send("back/door", "closed")
    agent.expect(action='say("shut")')


def test_an_action_that_is_not_listed_cannot_be_used(shed):
    with pytest.raises(Declined, match='add "unlock" to'):
        taught(shed, "When the back door opens, unlock it")


def test_a_tool_that_returns_a_value_is_scripted_in_the_scenario(tmp_path):
    tools = "from volition import tool\n@tool\ndef count(item: str) -> int: return 1\n"
    folder = write_agent(tmp_path / "shop", "ready.", '[ask]\ntools = ["count"]\n', tools)
    agent, _ = taught(folder, 'Every day at 1pm, count "M4 bolts"')
    agent.tool("count", returns=3)
    agent.advance("61m")
    agent.expect(call='count("M4 bolts")')


@pytest.mark.parametrize(
    ("sentence", "why"),
    [
        ("When the door is broken, notify me", '"closed" or "open"'),
        ("When no door is open, notify me", "no door"),
        ("When all doors are closed, notify me", "all doors"),
        ("When the average temperature is above 8, notify me", "average"),
        ("When the door temperature is above 8, notify me", "door temperature"),
        ("When the temperature is above 80 F, notify me", "80 F"),
        ("When the temperature reaches 2, notify me", '"above" or "below"'),
        ("When the door opens, stop cooling", "stop cooling"),
        ("When the door opens, cool the other room", "other room"),
        ("When the door opens, cool room a", "Which room"),
        ("When the door opens, turn off the main compressor", "compressor"),
        ("At 6am, cool the room", "Which room"),
    ],
)
def test_what_is_unclear_is_declined(around, sentence, why):
    with pytest.raises(Declined, match=why):
        read(sentence, around=around)


def test_yes_does_not_install_a_room_that_the_agent_has_never_met(tmp_path):
    folder = shutil.copytree(COLD_ROOM, tmp_path / "cold", ignore=shutil.ignore_patterns(".*"))
    command = ["teach", str(folder), "Deice room zz at 3am", "--for", "10ms", "--yes"]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 1 and 'has not come across the room "zz"' in result.stdout
    assert not (folder / "modules").exists()


def test_a_name_in_quotation_marks_stays_text():
    sentence = "When the door of room '${module}\"). +!x' opens, deice it"
    proposal = Teacher(AgentLocation(COLD_ROOM)).propose(sentence, seconds=0.01)
    assert proposal.rule[-1] == '  run deice("${module}\\"). +!x")'
    assert "Checked: it loads, and passes its scenario." in proposal.findings
