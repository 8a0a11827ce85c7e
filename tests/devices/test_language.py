"""Sentences about devices, read with no agent and no model."""

from datetime import UTC, datetime

import pytest

from benchmarks.ask.houses import FAMILY
from volition.devices.language.answers import Answerer
from volition.devices.language.commands import CommandReader
from volition.devices.language.finder import DeviceFinder
from volition.llm.english.clauses import clauses, is_question
from volition.llm.english.times import Times, UnclearTime
from volition.llm.english.words import words

FINDER = DeviceFinder(entity for entity, _ in FAMILY)
VALUES = {entity.id: values for entity, values in FAMILY}
TIMES = Times(datetime(2026, 3, 4, 15, 0, tzinfo=UTC), lambda sun, after: after)  # a Wednesday


def commanded(text):
    readings = CommandReader(FINDER, VALUES.get, TIMES).read(clauses(text)[0].words)
    sure = (s for reading in readings if not reading.doubt for s in reading.settings)
    return " ".join(f"{s.entity.id.partition('.')[2]}={s.value}" for s in sure)


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("Turn on the blue lamp", "blue_lamp=on"),
        ("make the desk lamp blue", "desk_lamp=[0, 0, 255]"),
        ("EMMA\u2019S NIGHT LIGHT OFF!", "emma_s_night_light=off"),
        ("turn on light.desk_lamp", "desk_lamp=on"),
        ("Dim the mirror light to twenty-five per cent", "mirror_light=64"),
        ("Dim the mirorr light to twenty-five per cent", ""),
        ("set the lounge to 21,5°", "lounge_thermostat=21.5"),
        ("set the office radiator at 70 F", "office_radiator=21"),
        ("lock the front and back doors", "front_door_lock=locked back_door=locked"),
        ("turn off the downstairs fans", "extractor_fan=off desk_fan=off"),
        ("turn on the bathroom light and fan", "bathroom_light=on bathroom_fan=on"),
        ("turn the printer off, on, off", "printer=off printer=on printer=off"),
        ("office lights off, but don't touch the lamp", "office_ceiling=off"),
        ("turn all the office lights but the lamp on", "office_ceiling=on"),
        ("it is too hot in the kitchen, shut the blind", "kitchen_blind=closed"),
        ("turn on the mirror light for an hour", "mirror_light=on mirror_light=off"),
        ("turn on the fan", ""),
        ("turn on the lights", ""),
        ("turn on the bedroom lights", ""),
        ("turn on the attic fan", ""),
        ("turn off the office lights except the frobnicator", ""),
        ("turn on the porch light or the garage light", ""),
        ("make sure the garage door is not open", ""),
        ("never open the driveway gate", ""),
        ("someone said open the driveway gate", ""),
        ("driveway gate open", ""),
        ("open the back door", ""),
        ("set the lounge to 90 degrees", ""),
    ],
)
def test_a_sentence_commands_these_devices_and_no_others(text, commands):
    assert commanded(text) == commands


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("is the front door open", "No. Front door is closed."),
        ("Is the front door locked?", "No. Front door lock is unlocked."),
        ("Are the bathroom lights on?", "Only some. Bathroom light is on"),
        ("how many fans are on", "2: Desk fan and Ceiling fan."),
        ("How warm is the lounge?", "Lounge thermostat has temperature 18.5."),
        ("Garage door status", "Garage door is open."),
        ("Was the garage door open last night?", None),
        ("Is the attic window open?", None),
    ],
)
def test_a_plain_question_is_answered_and_any_other_is_passed_on(text, answer):
    found = Answerer(FINDER, VALUES.get).answer(clauses(text)[0].words)
    assert found.startswith(answer) if answer else found is None


def test_a_device_that_is_unavailable_is_not_said_to_be_in_any_state():
    answer = Answerer(FINDER, lambda id: None).answer(words("is the garage door closed"))
    assert answer == "I do not know. Garage door is unavailable."


def test_questions_are_told_from_requests():
    questions = (
        "Is the door open|door open?|Can you tell me if it is shut?|check the door|Can I open it?|"
        "I am out, did I lock the door|I wonder if it is on|Steht das Tor offen?|门开着吗\uff1f"
    )
    requests = (
        "Can you turn on the light?|Would you mind closing it?|It is warm, could you cool it?|"
        "Close it, will you?|How about closing the door?|The lab is cold.|Do not open it"
    )
    assert [text for text in questions.split("|") if not is_question(text)] == []
    assert [text for text in requests.split("|") if is_question(text)] == []


def test_times_are_read_as_people_say_them():
    for said, shown in {
        "tomorrow at 7": "tomorrow at 07:00",
        "at 7": "today at 19:00",
        "at 7 a.m.": "tomorrow at 07:00",
        "tonight at half past ten": "today at 22:30",
        "on friday at 18:45": "on Friday 2026-03-06 at 18:45",
        "in an hour and a half": "today at 16:30",
        "at midnight": "tomorrow at 00:00",
    }.items():
        timing, rest = TIMES.take(words(f"open it {said}"))
        assert (TIMES.show(timing.due), rest) == (shown, ["open", "it"])
    for said in ("tomorrow", "later", "today at 9 am"):
        with pytest.raises(UnclearTime):
            TIMES.take(words(f"open it {said}"))
