"""Words that limit, withdraw or reverse a request are never passed over."""

import pytest

from benchmarks.ask.houses import FAMILY
from tests.llm.ask.house import Home
from tests.llm.ask.scripts import calls, tools_run

CONFIG = '[devices]\n[ask]\ntools = ["dev::set", "air"]'
PLANS = 'bed("ferns"). bdi::goal(air(Bed)). +!air(Bed) <- +aired(Bed).'


@pytest.fixture
def home(start):
    async def home(**more):
        return await Home((await start(PLANS, CONFIG, **more)).agent).furnish()

    return home


async def test_nothing_moves_on_a_request_that_is_limited_or_taken_back(home):
    house = await home(model=False)
    for text in (
        "Can you not open the driveway gate",
        "Would you mind not opening the driveway gate?",
        "Open the driveway gate. Actually, never mind",
        "Open the driveway gate, forget it",
        "Open the driveway gate, actually don't",
        "Open the driveway gate, oops, wrong one",
        "Open the driveway gate, sorry, the awning",
        "Open the driveway gate, provided Tom is home",
        "Open the driveway gate, as long as it is dry",
        "Open the driveway gate, but not yet",
        "Open the driveway gate, but not now",
        "Open the driveway gate, but ask me first",
        "Keep the vacuum from running",
        "Don't, under any circumstances, open the driveway gate",
        "I didn't say, open the driveway gate",
        "Open the driveway gate, I changed my mind",
        "Open the driveway gate, make that the awning",
        "I will go out and open the driveway gate",
        "Tell Tom to come home and open the driveway gate",
        "Turn off all the lights, the bathroom can stay on",
        "Turn off all the lights and skip the bathroom",
    ):
        assert (await house.say(text)).startswith("!") and not house.moved, text


async def test_a_phrase_in_doubt_is_named_and_the_command_can_be_agreed_to(home):
    house = await home(model=False)
    assert await house.say("Open the awning, chop chop") == (
        '!Not done: I did not understand "chop chop".\n'
        "Do you mean Awning: open? Answer with --continue."
    )
    assert await house.say("yes", resume=True) == "Done: Awning: open"


async def test_a_harmless_neighbour_does_not_hold_a_command_up(home):
    house = await home(model=False)
    for text, moved in [
        ("I'm going out, turn off the printer", ["switch.printer=off"]),
        ("Good night, turn off the printer, cheers", ["switch.printer=off"]),
        ("We are done, so turn off the printer", ["switch.printer=off"]),
        ("Feed the cat and turn off the printer", ["switch.printer=off"]),
        ("Leave the pond pump alone and turn off the printer", ["switch.printer=off"]),
        ("Turn off the printer but not the freezer", ["switch.printer=off"]),
        ("Turn off the printer and keep it off", ["switch.printer=off"] * 2),
        (
            "Turn on the lamp and the fan in the office",
            ["light.desk_lamp=on", "fan.desk_fan=on"],
        ),
    ]:
        await house.devices.reset(FAMILY)
        await house.say(text)
        assert house.moved == moved, text


async def test_a_complaint_about_another_area_is_not_dropped(home):
    house = await home(model=False)
    report = await house.say("Turn off the printer and it is too cold in the lounge")
    assert report.startswith("!Done: Printer: off\nDo you mean Lounge thermostat")


async def test_a_part_that_a_model_passed_over_keeps_its_reservation(home, server):
    house = await home()
    for text in (
        "Air the ferns and open the driveway gate, tomorrow at 7",
        "Air the ferns and open the driveway gate, unless it is windy",
        "Air the ferns and open the driveway gate, no wait",
    ):
        server.script = ["air(ferns)"]
        assert 'Not done: "open the driveway gate"' in await house.say(text), text
        assert not house.moved, text
    await house.agent.forget("aired(_)")
    report = await house.say("Tomorrow at 7, air the ferns and open the driveway gate")
    assert 'Not done: "air the ferns"' in report and not house.agent.query("aired(_)")


async def test_a_model_cannot_reverse_the_direction_that_the_words_give(home, server):
    house = await home()
    for text, right, wrong in [
        ("I can barely hear the lounge TV", "turn up Lounge TV", "turn down Lounge TV"),
        ("I can barely hear the lounge TV", "turn up Lounge TV", "mute Lounge TV"),
        ("Stop the reading lamp dazzling me", "turn down Reading lamp", "turn up Reading lamp"),
        ("I'm done with the dishwasher", "", "turn on Dishwasher"),
        ("Sort out the lounge thermostat", "", "turn down Lounge thermostat"),
    ]:
        await house.devices.reset(FAMILY)
        server.script = [wrong]
        assert (await house.say(text)).startswith("!Do you mean") and not house.moved, text
        if right:
            server.script = [right]
            assert (await house.say(text)).startswith("Done"), text


async def test_a_program_still_gets_the_answer_to_a_prompt_that_is_no_order(start, server):
    agent = (await start(config='[ask]\ntools = ["order", "stock"]')).agent
    server.script = ["Leaves in water."]
    assert await agent.ask("Write a haiku about tea") == "Leaves in water."
    server.script = [calls(("stock", {"item": "tea"})), "Seven."]
    assert await agent.ask("Tea stock") == "Seven.\nNothing was changed."
    server.script = ["I have ordered it."]
    with pytest.raises(ValueError, match="Nothing was done"):
        await agent.ask("Order tea")


async def test_a_guard_holds_however_the_model_spells_the_name(start, server):
    runner = await start('bdi::forbidden(unlock("front")).', '[ask]\ntools = ["unlock"]')
    for name in ("Front", "front ", " FRONT", "front\n", "'front'"):
        server.script = [calls(("unlock", {"door": name})), "It is unlocked."]
        report = await Home(runner.agent).say("Unlock the front")
        assert report.startswith("!Not done") and "forbidden" in report, name
    for text in ("Is the back locked?", "did you unlock the back", "Unlock the back?"):
        server.script = [calls(("unlock", {"door": "back"})), "Yes."]
        await Home(runner.agent).say(text)
    assert tools_run(runner.folder) == []
