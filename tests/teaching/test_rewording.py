"""Courtesy, everyday wordings, typos and reasons, and what must not pass for those."""

import pytest
from typer.testing import CliRunner

from benchmarks.teach.house import HOUSE, build
from volition.cli import app
from volition.devices.language.finder import DeviceFinder
from volition.teaching.meaning import understand
from volition.teaching.rule import Declined
from volition.teaching.surroundings import Surroundings

FINDER = DeviceFinder(entity for entity, _ in HOUSE)
AROUND = Surroundings(FINDER, ["dev::set", "notify"], [], ["ann", "bob"], True)
PLAIN = "Close the garage door at 11pm"


@pytest.mark.parametrize(
    ("sentence", "plain"),
    [
        ("Hi, would you mind closing the garage door at 11pm? Thanks a lot!", PLAIN),
        ("Can you set up a rule that closes the garage door at 11pm", PLAIN),
        ("It'd be great if the garage door got closed at 11pm", PLAIN),
        ("At 11pm, the garage door has to be shut", PLAIN),
        ("23:00: close the garage door", PLAIN),
        ("In case of smoke give Bob a heads-up", "If there is smoke, notify Bob"),
        ("doorbell -> open the hall light", "When the doorbell rings, turn on the hall light"),
        ("Start the coffee machine at 7am", "Start the coffee maker at 7am"),
        ("Hey, at 7pm remind me to pop the lid on", "At 7pm remind me to pop the lid on"),
        ('Ok, at 7pm tell me "kindly, ok"', 'At 7pm tell me "kindly, ok"'),
    ],
)
def test_another_wording_gives_the_same_rule_with_nothing_to_confirm(sentence, plain):
    assert understand(AROUND, sentence) == (understand(AROUND, plain)[0], [])


@pytest.mark.parametrize(
    ("sentence", "note"),
    [
        ("Clsoe the garage door at 11pm", '"clsoe" was read as "close".'),
        ("Close the garage dor at 11pm", '"dor" was read as "door".'),
        ("Close the garbage door at 11pm", '"garbage" was read as "garage".'),
        (f"{PLAIN}, because foxes live nearby", '"because foxes live nearby" was taken for a'),
        ("We keep forgetting the garage, so close the garage door at 11pm", '"We keep forgetting'),
    ],
)
def test_a_typo_or_a_reason_is_read_with_a_note(sentence, note):
    meaning, [said] = understand(AROUND, sentence)
    assert meaning == understand(AROUND, PLAIN)[0]
    assert said.startswith(note)


@pytest.mark.parametrize(
    "sentence",
    [
        "The study heater wastes power, so when the TV starts playing, switch it off",
        "The bedroom is gloomy, so turn on the light when there is motion in the hall",
        "Ann is home. Turn on the floor lamp at sunset",
        "Turn on the floor lamp at sunset, we are not home",
        "Turn on the floor lamp at sunset so it is red",
        "Turn on the floor lamp at sunset, I am joking",
        "Turn on the floor lamp at sunset to save power unless Ann is home",
        "Hey, don't turn on the hall light when the front door opens",
        "Would you mind not opening the skylight at 8am",
        "At 10pm remind Bob: the garage door must be closed",
        "Hi, remind me at 7pm to pop the lid on",
        "At 7am unlok the front door",
        "When Rob leaves, lock the front door",
    ],
)
def test_words_that_may_be_part_of_the_rule_are_not_reworded_away(sentence):
    with pytest.raises(Declined):
        understand(AROUND, sentence)


def test_yes_does_not_install_a_rule_with_a_typo(tmp_path):
    folder = build(tmp_path / "house")
    command = ["teach", str(folder), "Close the garage dor at 11pm", "--for", "10ms", "--yes"]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 1 and '"dor" was read as "door".' in result.stdout
    assert not (folder / "modules").exists()
