"""Requests about devices: what code does alone, and how little a model is trusted."""

import pytest

from benchmarks.ask.houses import FAMILY
from tests.llm.ask.house import Home
from tests.llm.ask.scripts import calls

CONFIG = '[devices]\nconfirm_within = "{}"\n[ask]\ntools = ["dev::set", "order", "stock"]'
GUARDS = """
bdi::forbidden(dev::set("switch.freezer", "off")).
bdi::forbidden(dev::set("switch.towel_rail", "on")) :- dev::state("light.bathroom_light", "on").
"""


@pytest.fixture
def home(start):
    async def home(plans=GUARDS, patience="1m", **more):
        return await Home((await start(plans, CONFIG.format(patience), **more)).agent).furnish()

    return home


async def test_plain_requests_need_no_model_and_a_guard_orders_the_steps(home):
    house = await home(model=False)
    assert await house.say("Can you turn on the towel rail and switch off the bathroom light?") == (
        "Done: Bathroom light: off\nDone: Towel rail: on"
    )
    assert await house.say("Is the garage door open?") == "Yes. Garage door is open."
    assert await house.say("Close it.", resume=True) == "Done: Garage door: closed"
    assert (await house.say("Close it.")).startswith("!I did not understand")
    assert await house.say("Turn off the printer and the freezer, then order a pizza") == (
        '!Done: Printer: off\nNot done: "order a pizza"\nNot done: Freezer: off (it is forbidden)'
    )
    assert len(house.moved) == 4


async def test_a_device_that_does_not_confirm_is_not_reported_as_done(home):
    house = await home(patience="50ms", model=False)
    house.devices.deaf.add("light.desk_lamp")
    assert "Not done: Desk lamp: on (the command was sent, but" in await house.say("desk lamp on")


async def test_a_question_asked_back_is_answered_once(home):
    house = await home(model=False)
    assert (await house.say("Turn off the bedside lamp")).startswith("!Which do you mean: Bedside")
    assert (await house.say("yes", resume=True)).startswith("!Which") and not house.moved
    await house.say("the guest one", resume=True)
    await house.say("master", resume=True)
    assert house.moved == ["light.bedside_lamp_guest_bedroom=off"]


async def test_a_command_for_later_waits_as_an_intention_and_then_runs(home):
    house = await home(model=False)
    report = await house.say("Heat the office tomorrow at 7")
    assert (report, house.moved) == ("Scheduled: Office radiator: heat, tomorrow at 07:00", [])
    assert len(house.agent.query(".intend(ask::at(_, Goal))")) == 1
    command = 'dev::command(dev::set("light.desk_lamp", "on"))'
    wall = int(house.devices.loop.core.context.wall)
    assert "expired" in (await house.agent.achieve(f"ask::at({wall - 700_000}, {command})")).reason
    assert await house.agent.achieve(f"ask::at({wall}, {command})")
    assert house.moved == ["light.desk_lamp=on"]


async def test_a_question_changes_nothing_whatever_the_model_replies(home, server):
    house = await home()
    change = calls(
        ("dev__set", {"Id": "cover.garage_door", "StateOrKey": "closed"}),
        ("order", {"item": "tea"}),
    )
    server.script = [change, "Because."]
    assert await house.say("Why is the garage door open?") == "Because."
    offered = [tool["function"]["name"] for tool in server.requests[0]["tools"]]
    assert (offered, house.moved) == (["stock", "llm__look"], [])
    assert "Garage door is open" in server.prompt(0) and "more are not shown" in server.prompt(0)


async def test_a_model_can_look_beyond_the_devices_that_it_is_shown(home, server):
    house = await home()
    server.script = [calls(("llm__look", {"words": "pond"})), "Yes."]
    await house.say("Will the fish be all right?")
    assert "Pond pump" not in server.prompt(0) and "Pond pump is on" in server.prompt(1)


async def test_a_model_s_command_runs_only_if_the_words_single_out_its_device(home, server):
    house = await home()
    for text, reply, moved in [
        ("Give the pond pump a rest", "turn off Pond pump", ["switch.pond_pump=off"]),
        ("We need some air in the bathroom", "turn on Bathroom fan", ["fan.bathroom_fan=on"]),
        ("Give the pond pump a rest", "turn off Printer", []),
        ("Give the lamp a rest", "turn off Reading lamp", []),
        ("Give the attic printer a rest", "turn off Printer", []),
        ("Knock the printer off", "turn on Printer", []),
        ("The printer is new", "turn on Printer", []),
        ("Let me in by the back door", "unlock Back door", []),
        ("Sort out the lounge thermostat", "set Lounge thermostat to 30 degrees", []),
    ]:
        await house.devices.reset(FAMILY)
        server.script = [reply]
        report = await house.say(text)
        assert house.moved == moved, text
        assert moved or report.startswith("!Do you mean"), text
    await house.say("Yes", resume=True)
    assert house.moved == ["climate.lounge_thermostat=30"]


async def test_a_hosted_model_is_not_shown_a_private_device(home, server):
    house = await home('bdi::private(dev::state("lock.back_door", _)).')
    settings = house.agent._started.planner.models[0]
    settings.settings = settings.settings.model_copy(update={"local": False})
    server.script = ["No."]
    await house.say("Could a burglar get in by the back door or the garage door?")
    assert "Garage door is open" in server.prompt() and "Back door is" not in server.prompt()


async def test_a_standing_rule_is_sent_to_teach_and_never_reported_as_done(home):
    house = await home()
    for text in (
        "When the back door is open for five minutes after 22:00, notify me",
        "Order milk every Monday",
        "Tell me when the garage door opens",
        "If the freezer goes off, turn on the desk lamp",
    ):
        assert await house.say(text) == (
            "!Nothing was done. That is a standing rule, so put it to: volition teach"
        )
    assert not house.moved


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Close the garbage door", "Garage door: closed"),
        ("Turn on the kitchn ceiling", "Kitchen ceiling: on"),
        ("Turn on the dishwashrr", "Dishwasher: on"),
        ("In the garbage, turn on the light", "Garage light: on"),
        ("Turn off the lounge ligths", "Lounge ceiling: off"),
        ("Turn off the lounge lights except the readng lamp", "Lounge ceiling: off"),
    ],
)
async def test_a_command_that_rests_on_a_corrected_word_waits_for_a_yes(home, said, asked):
    house = await home(model=False)
    question = await house.say(said)
    assert question.startswith("!Do you mean") and asked in question and not house.moved
    assert f"Done: {asked}" in await house.say("yes", resume=True)


async def test_a_typo_holds_up_only_its_own_command_and_is_named_in_an_answer(home):
    house = await home(model=False)
    await house.say("Turn off the printer and close the garbage door")
    assert house.moved == ["switch.printer=off"]
    assert await house.say("Is the garbage door open?") == (
        '"garbage" was read as "garage". Yes. Garage door is open.'
    )
    await house.say("Turn off the bedside lamp")
    assert "Guest bedroom" in await house.say("the geust one", resume=True)


async def test_a_word_that_was_only_asked_about_is_not_what_it_means_next(home):
    house = await home(model=False)
    await house.say("Close the garbage door")
    await house.say("no", resume=True)
    await house.say("Close it", resume=True)
    assert not house.moved
