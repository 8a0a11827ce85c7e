"""Percepts, actions and steps."""

import pytest

from volition.plans.parser import parse_term
from volition.worlds.senses import percept_from

WELL = """
    class Well(Environment):
        def __init__(self, buckets: int):
            self.buckets, self.held = buckets, {}

        def shared_percepts(self):
            return [f"left({self.buckets})"]

        def percepts(self, agent):
            return [f"holds({self.held.get(agent, 0)})"]

        @action
        def draw(self, agent, amount: int = 1):
            if amount > self.buckets:
                return False
            self.buckets -= amount
            self.held[agent] = self.held.get(agent, 0) + amount

        @action(name="sound")
        def depth(self, agent) -> int:
            return 12

        @action
        def kick(self, agent):
            return 1 / 0
"""
AT_THE_WELL = "environment: world.Well(3) agents: ann;"
CLOCK = """
    class Clock(SteppedEnvironment):
        step_time, timeout = "100ms", "1s"

        def __init__(self):
            self.log = []

        def percepts(self, agent):
            return [f"step({self.steps})"]

        @action
        def tick(self, agent):
            self.log.append((self.steps, agent, self.simulation.seconds))
"""


def test_percepts_change_together_and_before_the_step_after_the_action(write, run):
    ann = """!go. +!go : left(3) & holds(0) <- .wait(9); draw(2); ?left(L); ?holds(H); .print(L, H).
        +left(L)[source(S)] : holds(H) <- .print(S, L + H).
        -left(L) <- .print(was, L)."""
    lines = run(write(AT_THE_WELL, WELL, ann=ann)).lines()
    assert sorted(lines) == ["12", "percept3", "percept3", "was3"]


def test_a_created_agent_senses_and_acts(write, run):
    ann = '!go. +!go <- .create_agent(kid, "kid.asl"); .wait(left(2)); ?holds(H); .print(H).'
    kid = "!go. +!go : left(3) <- draw; ?holds(H); .print(H)."
    assert sorted(run(write(AT_THE_WELL, WELL, ann=ann, kid=kid)).lines()) == ["0", "[kid] 1"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("draw(9)", "draw(9) failed"),
        ("draw(lots)", "argument amount"),
        ("kick", "kick raised ZeroDivisionError at "),
        ("swim", "there is no action"),
    ],
)
def test_a_bad_action_fails_only_its_step(step, cause, write, run):
    ann = f"""!go. +!go <- {step}.
        -!go[error(action_failed), error_msg(M)] <- .print(M); draw; sound(D); .print(D)."""
    message, depth = run(write(AT_THE_WELL, WELL, ann=ann)).lines()
    assert cause in message and depth == "12"


def test_a_percept_leaves_the_agents_own_belief_in_place(write, run):
    ann = "left(3). !go. +!go <- draw; .findall(N, left(N), L); .print(L)."
    assert run(write(AT_THE_WELL, WELL, ann=ann)).lines() == ["[2,3]"]


@pytest.mark.parametrize("item", ['"3 apples"', '"Left(3)"', '"at(Kitchen)"', "7", '"[a]"', '""'])
def test_a_percept_that_is_no_literal_is_reported_once_and_the_rest_arrive(item, write, run):
    world = f"""
        class W(Environment):
            def percepts(self, agent):
                return [{item}, "fine"]
    """
    ran = run(write("environment: world.W agents: a #2;", world, a="+fine <- .print(ok)."))
    [fault] = ran.process.faults
    assert "not a literal" in fault.message and fault.place.line == 4
    assert ran.lines("a2") == ["ok"]


@pytest.mark.parametrize(
    "text", ["p(1,-2, 0.50,a_B)", "p(true)", "p(007)", "p(1e3)", 'p("a b")', "~p(1)", "p(1)[q(2)]"]
)
def test_a_percept_is_read_as_a_plan_would_write_it(text):
    assert repr(percept_from(text)) == repr(parse_term(f"({text})"))


def test_a_world_can_change_by_itself(write, run):
    world = """
        class W(Environment):
            def __init__(self):
                self.seen = []
                self.simulation.after("5s", lambda: self.seen.append("rain"))

            def percepts(self, agent):
                return self.seen
    """
    ran = run(write("environment: world.W agents: a;", world, a="+rain <- .print(wet)."))
    assert (ran.lines(), ran.process.elapsed) == (["wet"], 5000)


def test_a_step_waits_for_every_agent_but_only_until_its_timeout(write, run):
    quick = "!go. +!go <- tick; tick; tick; .stopMAS."
    slow = "!go. +!go <- .wait(400); tick; tick."
    path = write("environment: world.Clock agents: quick; slow;", CLOCK, quick=quick, slow=slow)
    log = run(path).world.log
    assert sorted(log) == [
        *((0, "quick", 0.4), (0, "slow", 0.4), (1, "quick", 0.5), (1, "slow", 0.5)),
        (2, "quick", 1.6),
    ]


def test_an_agents_second_action_waits_for_the_next_step(write, run):
    a = "!go. +!go <- tick |&| tick; ?step(N); .print(N); .stopMAS."
    ran = run(write("environment: world.Clock agents: a;", CLOCK, a=a))
    assert ([step for step, _, _ in ran.world.log], ran.lines()) == ([0, 1], ["2"])


def test_a_step_does_not_wait_for_an_agent_that_was_killed(write, run):
    a = "!go. +!go <- .kill_agent(b); tick; .stopMAS."
    ran = run(write("environment: world.Clock agents: a; b;", CLOCK, a=a, b=""))
    assert ran.world.log == [(0, "a", 0.1)]
