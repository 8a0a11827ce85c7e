"""What code makes of a sentence, and how little a model is trusted."""

import pytest

from benchmarks.teach.house import HOUSE
from volition.devices.language.finder import DeviceFinder
from volition.teaching.inventory import Shape
from volition.teaching.meaning import understand
from volition.teaching.rule import Declined, Use
from volition.teaching.surroundings import Surroundings
from volition.teaching.wording import Wording

FINDER = DeviceFinder(entity for entity, _ in HOUSE)
AROUND = Surroundings(FINDER, ["dev::set", "notify"], [Shape("feed_cat", "goal")], ["ann"], True)


def read(sentence, choose=None, around=AROUND):
    meaning, notes = understand(around, sentence, choose)
    if isinstance(meaning, Use):
        return meaning
    lines = [line.strip() for rule in meaning for line in Wording(around).rule(rule)]
    return " / ".join([*lines, *notes])


@pytest.mark.parametrize(
    ("sentence", "rule"),
    [
        (
            "When the back door is open for five minutes after 22:00, notify me",
            "When Back door has been open for 5 minutes, / if the time is between 22:00 and 06:00,"
            ' / notify ann: "Back door has been open for 5 minutes."',
        ),
        (
            "Turn on the light for 90 seconds when there's motion in the hall 11pm-6am",
            "When Hall motion is triggered, / if the time is between 23:00 and 06:00"
            " (also if it is so already at the start),"
            " / turn on Hall light / wait 1 minute 30 seconds / turn off Hall light",
        ),
        (
            "Turn on the study heater when the temperature < 18 and turn it off when it is over 21",
            "When Study temperature is below 18 °C, / turn on Study heater"
            " / When Study temperature is above 21 °C, / turn off Study heater",
        ),
        (
            "Turn off the hall light 2 minutes after motion stops",
            "When Hall motion has been clear for 2 minutes, / turn off Hall light",
        ),
        (
            "Feed the cat 30 minutes before sunset on weekends, unless Bob is home.",
            "Every Saturday and Sunday, 30 minutes before sunset, / unless Bob is home,"
            " / run feed_cat",
        ),
        (
            "When the washing machine draws more than 1.5 kW, tell me 'at 7, when it is done'",
            'When Washing machine power is above 1500 W, / notify ann: "at 7, when it is done"',
        ),
        (
            "Thu-Sun at 7am open the bedroom blinds",
            "Every Thursday, Friday, Saturday and Sunday, at 07:00, / open Bedroom blinds",
        ),
        (
            "When the back door opens, wait 5 minutes, and if it is still open pause the TV",
            "When Back door has been open for 5 minutes, / pause TV",
        ),
        (
            "When the doorbell rings pause the TV, unless it is dark",
            "When Doorbell is pressed, / if the time is between sunrise and sunset, / pause TV",
        ),
        (
            "When a window is not closed, pause the TV",
            "When Kitchen window is open or Study window is open or Skylight is not closed,"
            " / pause TV",
        ),
        (
            "When Ann and Bob leave, pause the TV",
            "When Ann is away and Bob is away, / pause TV",
        ),
        (
            "When Bob leaves, turn off the TV, and when he comes home turn it on",
            "When Bob is away, / turn off TV / When Bob is home, / turn on TV",
        ),
    ],
)
def test_a_sentence_is_read_with_no_model(sentence, rule):
    assert read(sentence) == rule


@pytest.mark.parametrize(
    ("sentence", "why"),
    [
        ("When the back door opens, turn on the hall light and order a pizza", "order a pizza"),
        ("When the back door opens, turn on the hall light except in summer", "in summer"),
        ("When the back door opens, don't turn on the hall light", "don't"),
        ("When the back door opens twice, notify me", "twice"),
        ("When the back door opens, notify Carol", 'no recipient "carol"'),
        ("When the attic door opens, notify me", "attic door"),
        ("When the door opens, notify me", "Front door, Back door or Garage door"),
        ("When I get home, turn on the hall light", "Ann or Bob"),
        ("When the bedroom is above 80 F, turn on the bedroom fan", "80 F"),
        ("Turn on the porch light at 7", "am or pm"),
        ("Turn on the porch light tomorrow at 7am", "tomorrow"),
        ("Turn on the porch light at sunset or when Ann gets home", "understand"),
        ("Turn on the porch light", "does not say when"),
        ("Keep the attic at 20 degrees", "understand"),
        ("Keep the study heater on", "does not say when"),
        ("When Ann leaves, turn off the lights, and notify me", "Which do you mean"),
        ("When the door opens, turn on the kitchen light", "Which do you mean"),
        ("Lock the front door at night", "does not say when"),
        ("Every morning, open the bedroom blinds", "does not say when"),
        ("Close the water main while the cellar is wet", "afterwards"),
        ("Never unlock the front door at night", "write a guard"),
        ("When the study is below - 5, notify me", "- 5"),
        ("When the study temperature rises by more than 3 degrees, notify me", "rises by"),
        ("When the study temperature drops more than 3 degrees, notify me", "drops more"),
        ("When the back door battery reaches 10%, notify me", '"above" or "below"'),
        ("If the back door has been opened in the last 5 minutes, notify me", "last 5"),
        ("If the back door does not open before 9am, notify me", "does not"),
        ("When the back door opens, notify me unless Ann is home on weekends", "the exception"),
        ("Notify me when the back door opens unless it is dark and Ann is home", "dark and"),
        ("When the back door opens, notify me and pause the TV after dark", "the last step"),
        ("When the back door opens, pause the TV and notify me if Ann is home", "the last step"),
        ("When the back door opens, remind me to close it before 10pm", "part of the message"),
        ("When the back door opens, tell Ann to close it and pause the TV", "part of the message"),
        ("Turn on the hall light when the back door opens for 5 minutes", "how long"),
        ("Turn on the porch light this Monday at 7pm", "occasion"),
        ("Turn on the porch light on Friday night at 1am", "next day"),
        ("Keep the vacuum from running while Ann is home", "write a guard"),
        ("Stop turning on the hall light when there is motion", "write a guard"),
        ("Water the lawn at 6am", "how long"),
        ("When the rain is over, open the skylight", "rain is"),
        ("After the rain, open the skylight", "the rain"),
        ("When someone leaves the kitchen turn off the kitchen light", "leaves the kitchen"),
        ("When the back door opens from inside, notify me", "from inside"),
        ("When the thermostat is set above 22, notify me", "set above"),
        ("When the back door opens, turn the hall light on and off", "two states"),
        ("Turn on the porch light from 6pm to 11pm if it is raining", "how long it lasts"),
        ("Turn on the porch light at 7pm for a week", "no last day"),
        ("If Ann is home, open the skylight at 7am and close it at 10pm", "both parts"),
        ("When " * 200, "500 characters"),
    ],
)
def test_what_would_lose_a_part_is_declined_even_if_the_model_agrees_to_anything(sentence, why):
    with pytest.raises(Declined, match=why):
        read(sentence, lambda said, options: 0)


@pytest.mark.parametrize(
    ("allowed", "sentence", "why"),
    [
        (["notify"], "At 7am, open the garage door", 'add "dev::set"'),
        (["notify"], "Make the hall light motion activated", 'add "dev::set"'),
        (["dev::set"], "At 7am, notify me", 'add "notify"'),
        (["dev::set"], "Tell me when the washer is done", 'add "notify"'),
        (["dev::set"], "At sunset, open the garage door", "location"),
    ],
)
def test_a_rule_uses_only_what_the_agent_lists(allowed, sentence, why):
    with pytest.raises(Declined, match=why):
        read(sentence, around=Surroundings(FINDER, allowed, {}, ["ann"]))


def test_a_shipped_module_is_filled_in():
    assert read("Keep the study at 21 degrees from 7am to 9pm") == Use(
        "thermostat",
        {"comfort": 21, "start": "07:00", "end": "21:00"}
        | {"sensor": "sensor.study_temperature", "heater": "switch.study_heater"},
    )


def test_a_models_choice_is_named_and_cannot_open_the_house():
    def choosing(option):
        return lambda said, options: options.index(option) if option in options else None

    assert read("When the cellar floods, start the sump pump", choosing("Cellar leak is wet")) == (
        "When Cellar leak is wet, / turn on Sump pump"
        ' / A model guessed that "the cellar floods" means: Cellar leak is wet.'
    )
    with pytest.raises(Declined):
        read("At 7am, release the front door lock", choosing("unlock Front door lock"))


@pytest.mark.parametrize(
    ("sentence", "word"),
    [
        ("When the front door opens, turn on the hall light across", "across"),
        ("At 7am, turn the thermostat to 17 up", "up"),
    ],
)
def test_a_word_that_has_no_part_in_the_rule_is_not_dropped(sentence, word):
    with pytest.raises(Declined, match=word):
        read(sentence)


@pytest.mark.parametrize(
    "sentence",
    [
        "If the freezer ever goes up above -5, send me a push notification right away",
        "When the study temperature reading has dropped below 16 C, turn on the study heater",
        "Every single night at 11 o'clock make sure the front door is locked",
    ],
)
def test_words_that_only_repeat_a_part_of_the_rule_are_accepted(sentence):
    assert read(sentence)


def test_a_sensor_before_an_arrow_is_a_trigger_and_a_lamp_is_not():
    assert read("hall motion -> hall light on") == (
        "When Hall motion is triggered, / turn on Hall light"
    )
    with pytest.raises(Declined):
        read("floor lamp on, porch light off")
