"""bdi::never, bdi::last and +bdi::violated."""

import asyncio

import pytest
from structlog.testing import capture_logs

from tests.verification.agents import FAN, folder_with
from volition import Agent
from volition.testing import VirtualAgent
from volition.testing.virtual_process import load

RULE = 'bdi::never(draught(R)) :- bdi::last(fan(R, "ON")) & door(R, "open").\n'
ON = '+temp(R, T) : T > 25 <- fan(R, "ON").\n'
OFF = '+door(R, "open") <- !stop(R).\n+!stop(R) <- fan(R, "OFF").\n'


@pytest.fixture
def agent_with(tmp_path):
    return lambda plans, config=FAN: VirtualAgent(folder_with(tmp_path, plans, config))


def test_a_property_that_holds_fails_the_scenario_with_its_place(agent_with):
    agent = agent_with(RULE + ON)
    agent.send("a/temp", 30)
    with pytest.raises(AssertionError, match=r'draught\("a"\) is violated \(.*main.asl:1\)'):
        agent.send("a/door", "open")


def test_it_is_not_judged_until_the_agent_has_reacted(agent_with):
    agent = agent_with(RULE + ON + OFF)
    agent.send("a/temp", 30)
    agent.send("a/door", "open")
    assert agent.query("bdi::last(A)") == agent.query('A = fan("a", "OFF")')


def test_a_violation_is_raised_once_even_across_a_restart_and_again_after_it_ends(agent_with):
    agent = agent_with(RULE + ON + '+bdi::violated(draught(R)) <- .print("told ", R).')
    agent.send("a/temp", 30)
    for _ in range(2):
        with pytest.raises(AssertionError):
            agent.send("a/door", "open")
        agent.restart()
        agent.expect(print="told a", belief='bdi::violated(draught("a"))')
        agent.forbid(print="told a")
        agent.send("a/door", "closed")
        agent.forbid(belief="bdi::violated(_)")


def test_time_alone_can_violate_one(agent_with):
    agent = agent_with(ON + 'bdi::never(long(R)) :- bdi::held(bdi::last(fan(R, "ON")), "1h").')
    agent.send("a/temp", 30)
    agent.advance("30m")
    agent.restart()
    agent.send("a/temp", 31)
    agent.advance("29m")
    with pytest.raises(AssertionError, match="long"):
        agent.advance("1m")


def test_an_action_that_expired_in_the_outbox_is_not_the_last(agent_with):
    agent = agent_with('+!set(S) <- fan("a", S).\nrunning :- bdi::last(fan(_, "ON")).')
    agent.goal('set("ON")')
    agent.broker("down")
    for _ in range(12):
        agent.goal('set("OFF")')
    agent.forbid(belief="running")
    agent.advance("10m")
    agent.broker("up")
    agent.expect(belief="running")


def test_each_device_has_a_last_action_of_its_own(agent_with):
    plans = '+!set(Id, S) <- dev::set(Id, S).\non(Id) :- bdi::last(dev::set(Id, "on")).'
    agent = agent_with(plans, "[broker]\nurl = 'mqtt://localhost'\n[devices]\ndiscovery = true")
    for id in ("light.a", "light.b"):
        agent.device(id, state="off")
        agent.goal(f'set("{id}", "on")')
    agent.goal('set("light.a", "off")')
    assert agent.query("on(Id)") == [{"Id": "light.b"}]


def test_a_reload_adds_and_removes_properties(agent_with, tmp_path):
    agent = agent_with(ON)
    agent.send("a/door", "open")
    folder_with(tmp_path, ON + RULE)
    agent.reload()
    with pytest.raises(AssertionError):
        agent.send("a/temp", 30)
    folder_with(tmp_path, ON)
    agent.reload()
    assert agent.query("bdi::violated(_)") == []
    folder_with(tmp_path, ON + RULE)
    agent.reload()
    assert agent.query("bdi::last(_)") == []


@pytest.mark.parametrize(
    ("body", "report"),
    [
        ('bdi::last(fann(_, "ON"))', "there is no action or tool fann"),
        ('bdi::last(fan("ON"))', "fan takes 2 arguments"),
        ('bdi::last(fan(_, "On"))', 'Did you mean "ON"?'),
        ("bdi::last(fan(_, on))", "can never hold"),
        ('bdi::held(.intend(vnet), "1m")', "there is no goal vnet/0"),
        ('mode("away").\nnever(y) :- mode("away")', "Write bdi::never."),
        ('dor(_, "open")', "nothing supplies dor/2"),
        ('door(_, "Open")', 'Did you mean "open"?'),
        ('mode("awya")', 'nothing gives mode/1 the value "awya"'),
        ('door(_, S) & S == "oppen"', 'Did you mean "open"?'),
        ('mode(M) & M == "home"', 'nothing gives mode/1 the value "home"'),
        ('ajar.\najar :- door(_, "Open")', 'only this rule mentions "Open"'),
        ("parameter(limt, _).\nparameter(limit, 3)", "Did you mean limit?"),
        ("bdi::last(3)", "is about an action"),
    ],
)
def test_check_reports_a_property_that_can_never_hold(tmp_path, body, report):
    folder = folder_with(tmp_path, f'{ON}{OFF}mode("away").\nbdi::never(x) :- {body}.')
    try:
        problems = load(folder)[1].problems
    except Exception as error:
        problems = [error]
    assert report in "\n".join(map(str, problems))


def test_check_accepts_a_value_that_only_a_property_mentions(tmp_path):
    plans = ON + OFF + 'bdi::never(x) :- door(_, "closed") & bdi::last(fan(_, "OFF")).'
    assert load(folder_with(tmp_path, plans))[1].problems == []


def test_the_daemon_logs_counts_and_raises_a_violation(tmp_path):
    plans = "bdi::never(wet) :- leak.\n+!spill <- +leak.\n+!told <- .wait(told).\n"
    folder = folder_with(tmp_path, plans + "+bdi::violated(wet) <- +told.", "")

    async def run():
        async with Agent(folder) as agent:
            await agent.achieve("spill")
            await agent.achieve("told")
            return agent._parts.loop.core.properties.violations

    with capture_logs() as lines:
        assert asyncio.run(run()) == 1
    assert [line["property"] for line in lines if line["log_level"] == "error"] == ["wet"]
