"""What the rules of one sentence share, and what a sentence may leave unsaid."""

import pytest

from benchmarks.teach.house import HOUSE
from volition.devices.language.finder import DeviceFinder
from volition.teaching.meaning import understand
from volition.teaching.rule import Declined
from volition.teaching.surroundings import Surroundings

FINDER = DeviceFinder(entity for entity, _ in HOUSE)
AROUND = Surroundings(FINDER, ["dev::set", "notify"], [], ["ann", "bob"], True)
ON = "turn the porch light on"
WEEKEND, FRIDAY, SATURDAY = (5, 6), (4,), (5,)


def rules(sentence):
    found, notes = understand(AROUND, sentence)
    assert not notes
    return found


@pytest.mark.parametrize(
    ("sentence", "days"),
    [
        (f"On weekends {ON} at sunset and off at 11pm", [WEEKEND, WEEKEND]),
        (f"{ON} at sunset and off at 11pm on weekends", [WEEKEND, WEEKEND]),
        (f"On Fridays {ON} at 10pm and off at 2am", [FRIDAY, SATURDAY]),
        (f"{ON} from 10pm to 2am on Fridays", [FRIDAY, SATURDAY]),
        (f"On Fridays {ON} when the back door opens and off when it closes", [FRIDAY, FRIDAY]),
        (f"On Fridays {ON} at 7am, the floor lamp on at 8am and off at 9am", [FRIDAY] * 3),
        (f"{ON} at 7am on Fridays and lock the front door at 11pm", [FRIDAY, ()]),
        (f"On Fridays {ON} at 7am and at 5pm", [FRIDAY, FRIDAY]),
        (f"{ON} at 7:30 on Fridays and at 9 on weekends", [FRIDAY, WEEKEND]),
    ],
)
def test_each_rule_has_the_days_that_were_meant_for_it(sentence, days):
    assert [rule.days for rule in rules(sentence)] == days


@pytest.mark.parametrize(
    ("sentence", "question"),
    [
        (f"{ON} at 4pm and off at 11:30", "am or pm"),
        (f"{ON} at 4pm and off at 11", "am or pm"),
        (f"{ON} at 10pm and off at 12:30", "am or pm"),
        (f"{ON} from sunset until 10:30", "am or pm"),
        (f"Every evening {ON} at 7:30 and off at 9:30", "am or pm"),
        ("On weekdays turn the thermostat off at 11pm and on at 6am", "Which days"),
        (f"{ON} at 7am and at 9am on weekends", "Which days"),
        (f"{ON} at 11pm and off at 7am on weekdays", "Which days"),
        (f"{ON} at 7am and lock the front door at 11pm on weekdays", "Which days"),
        (f"When nobody is home, {ON} at sunset and off at 11pm", "both parts"),
        (f"{ON} at sunset and off at 11pm if nobody is home", "both parts"),
        (f"At night {ON} when the back door opens and off when it closes", "both parts"),
        (
            f"{ON} when Ann arrives and pause the TV when Bob leaves, but only at night",
            "both parts",
        ),
    ],
)
def test_what_may_belong_to_one_rule_or_to_both_is_asked_back(sentence, question):
    with pytest.raises(Declined, match=question):
        rules(sentence)


@pytest.mark.parametrize("first", ["10pm", "16:00", "sunset", "6am"])
def test_a_time_with_no_half_is_by_the_24_hour_clock_where_that_is_likely(first):
    assert rules(f"{ON} at {first} and off at 6:30")[1].at == "06:30"


def test_late_on_a_day_does_not_take_in_its_early_hours():
    [rule] = rules("Notify me if the back door opens on Fridays after 10pm")
    assert (rule.days, rule.hours) == (FRIDAY, ("22:00", "24:00"))


@pytest.mark.parametrize(
    ("short", "full"),
    [
        (f"When nobody's home, {ON}", f"When nobody is home, {ON}"),
        (f"When no one is in, {ON}", f"When nobody is home, {ON}"),
        (f"When we're both out, {ON}", f"When everyone is away, {ON}"),
        (f"When Bob's left home, {ON}", f"When Bob has left home, {ON}"),
        ("At 11pm turn the thermostat down to 16", "At 11pm set the thermostat to 16"),
        (f"When I switch the TV off, {ON}", f"When the TV turns off, {ON}"),
        ("At 7pm notify both of us", "At 7pm notify everyone"),
        ("Lock the front door when it closes", "Lock the front door when the front door closes"),
        (
            "Turn on the study heater if it's below 18 degrees",
            "Turn on the study heater if the study is below 18 degrees",
        ),
        (
            f"{ON} when the back door opens, and off 5 minutes later",
            f"When the back door opens, {ON} for 5 minutes",
        ),
    ],
)
def test_a_short_wording_means_the_same_as_the_full_one(short, full):
    assert rules(short) == rules(full)
