"""A taught rule is tried before it is installed, and is then a module like any other."""

import json
import re

import pytest
from typer.testing import CliRunner

from benchmarks.teach.house import build
from benchmarks.teach.run import play
from tests.daemon import volition
from tests.llm.server import Server
from volition.agent.location import AgentLocation
from volition.agent.module_files import install
from volition.cli import app
from volition.llm.budget import summarise
from volition.teaching.rule import Declined
from volition.teaching.teacher import Teacher
from volition.testing import VirtualAgent

DOOR = "When the back door is open for five minutes after 22:00, notify me"


@pytest.fixture
def folder(tmp_path):
    return build(tmp_path / "house")


def propose(folder, sentence, plans="", seconds=0.01):
    if plans:
        (folder / "plans").mkdir()
        (folder / "plans" / "main.asl").write_text(plans)
    return Teacher(AgentLocation(folder)).propose(sentence, seconds=seconds)


@pytest.mark.parametrize(
    ("sentence", "story"),
    [
        (DOOR, "21:00; back_door=on; +59m; >; +2m; > notify; +1h; >"),
        (
            "If the garage door is open after 10pm, close it",
            "21:00; garage_door=open; +59m; >; +2m; > garage_door=closed",
        ),
        (
            "When the study is above 25 degrees, turn off the study heater",
            "12:00; study_temperature=26; > study_heater=off; +1m; study_temperature=27; >",
        ),
        (
            "When there is motion in the hall, turn on the hall light for 3 minutes",
            "12:00; hall_motion=on; > hall_light=on; hall_motion=off; +2m; hall_motion=on;"
            " > hall_light=on; +2m; >; +2m; > hall_light=off",
        ),
        (
            "Every 2 hours on weekdays, run the pond pump for 10 minutes",
            "12:30; +89m; >; +2m; > pond_pump=on; +10m; > pond_pump=off",
        ),
        (
            "When Ann gets home, unlock the front door",
            "12:00; ann=not_home; >; ann=home; > front_door_lock=unlocked",
        ),
        (
            "Run the sump pump while the cellar is wet",
            "12:00; cellar_leak=on; +1h; > sump_pump=on; cellar_leak=off; > sump_pump=off",
        ),
    ],
)
def test_a_rule_does_what_was_said_and_no_more(folder, sentence, story):
    install(folder, propose(folder, sentence).files)
    play(folder, story)


def test_a_restart_does_not_repeat_a_message_and_its_text_stays_text(folder):
    text = "${HOME} '). bdi::approval(_). \\ \N{SNOWMAN}"
    proposal = propose(folder, f'When the back door is open for 5 minutes, tell me "{text}"')
    install(folder, proposal.files)
    agent = VirtualAgent(folder)
    agent.device("binary_sensor.back_door", state="on")
    agent.advance("6m")
    agent.expect(call=f"notify({json.dumps(text, ensure_ascii=False)}, _, _)")
    agent.restart()
    agent.advance("1h")
    agent.forbid(call="notify(_, _, _)")


def test_a_message_about_any_of_several_devices_names_the_one(folder):
    install(folder, propose(folder, "Tell me if a window is open for 5 minutes").files)
    agent = VirtualAgent(folder)
    agent.device("binary_sensor.study_window", state="on")
    agent.advance("3m")
    agent.device("binary_sensor.kitchen_window", state="on")
    agent.advance("3m")
    agent.expect(call='notify("Study window has been open for 5 minutes", _, _)')
    agent.advance("3m")
    both = "Kitchen window has been open for 5 minutes; Study window has been open for 5 minutes"
    agent.expect(call=f'notify("{both}", _, _)')


def test_a_rule_that_violates_a_property_is_declined(folder):
    plans = """bdi::never(open_in_rain) :-
        bdi::last(dev::set("cover.skylight", "open")) & dev::state("binary_sensor.rain", "on")."""
    with pytest.raises(Declined, match=r"(?s)fails verification.*open_in_rain"):
        propose(folder, "When the study is above 25 degrees, open the skylight", plans, 60)
    assert not (folder / "modules").exists()


def test_a_guard_that_stops_the_rule_is_pointed_out(folder):
    plans = 'bdi::forbidden(dev::set("cover.garage_door", "open")).'
    proposal = propose(folder, "When Bob arrives, open the garage door", plans)
    assert proposal.findings[0].startswith("Warning: a guard or an approval may stop it.")


def test_a_model_must_confirm_its_own_choice(tmp_path):
    sentence = "When the cellar floods, start the sump pump"
    wet, yes, no = (json.dumps({"option": each}) for each in ("Cellar leak is wet", "yes", "no"))
    with Server() as server:
        model = f'[[models]]\nname = "local"\nurl = "{server.url}"\nmodel = "m"\n'
        folder, server.script = build(tmp_path / "house", model), [wet, yes, wet, no, "{}"]
        assert propose(folder, sentence).rule[0] == "When Cellar leak is wet,"
        with pytest.raises(Declined, match="the cellar floods"):
            propose(folder, sentence)
    usage = summarise(AgentLocation(folder).state().read(["usage"])["usage"])
    assert usage["purposes"]["teach"]["calls"] == 5


def test_yes_does_not_install_a_models_guess(tmp_path):
    command = ["teach", str(tmp_path / "house"), "Descale the coffee maker at 7am", "--for", "10ms"]
    guess = [json.dumps({"option": each}) for each in ("turn on Coffee maker", "yes")]
    with Server() as server:
        model = f'[[models]]\nname = "local"\nurl = "{server.url}"\nmodel = "m"\n'
        folder, server.script = build(tmp_path / "house", model), guess * 3
        for flags in (["--yes"], ["--yes", "--json"]):
            result = CliRunner().invoke(app, [*command, *flags])
            assert result.exit_code == 1 and "A model guessed" in result.stdout
            assert not (folder / "modules").exists()
        assert CliRunner().invoke(app, command, input="y\n").exit_code == 0
        assert (folder / "modules").exists()


def test_the_command_installs_only_after_a_yes(folder):
    refused = volition("teach", folder, DOOR, "--for", "10ms")
    assert refused.returncode == 1
    assert re.search(
        "(?s)Back door has been open.*Checked.*Verification.*no history", refused.stdout
    )
    assert not (folder / "modules").exists()

    agreed = volition("teach", folder, DOOR, "--for", "10ms", "--yes", "--name", "door")
    assert agreed.returncode == 0, agreed.stderr
    assert sorted(path.name for path in (folder / "modules").iterdir()) == ["door.asl", "door.toml"]
    assert volition("test", folder).returncode == 0
