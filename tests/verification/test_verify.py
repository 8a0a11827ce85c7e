"""volition verify: the faults that it finds, and what it says that it covered."""

import json
import time
from collections import UserList
from datetime import datetime
from itertools import islice
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.verification.agents import FAN, folder_with
from volition.cli import app
from volition.plans.program import LoadError
from volition.testing import VirtualAgent, run_scenario, verify
from volition.testing.society import Member
from volition.testing.verification.life import OutOfTime
from volition.testing.verification.model import AgentsModel
from volition.testing.verification.plan_searches import PlanSearches
from volition.testing.verification.rewindable_life import RewindableLife
from volition.testing.verification.search import NoveltyFirst, opening, random_walks
from volition.testing.verification.steps import Step

DRAUGHT = 'bdi::never(draught(R)) :- bdi::last(fan(R, "ON")) & door(R, "open").\n'
ON = '+temp(R, T) : T > 25 & not door(R, "open") <- fan(R, "ON").\n'
OFF = '+door(R, "open") <- fan(R, "OFF").\n'
DEVICES = "[broker]\nurl = 'mqtt://localhost'\n[devices]\ndiscovery = true\n"
TOOLS = """
from pathlib import Path
from volition import tool

@tool(timeout="10s")
def price(room: str) -> float:
    Path(__file__).with_name("called").touch()
    return 1
"""
BUTTON = FAN + '[[percepts]]\ntopic = "button"\nevent = "pressed"\n'

FAULTS = {
    "a missing reaction": (DRAUGHT + ON, {}, 'payload = "open"'),
    "a threshold that is off by one": (
        '+temp(R, T) : T >= 30 <- fan(R, "ON").\n+temp(R, _) <- fan(R, "OFF").\n'
        'bdi::never(x) :- temp(R, T) & T <= 30 & bdi::last(fan(R, "ON")).',
        {},
        "payload = 30",
    ),
    "a limit in a table": (
        'limit("cellar", 12).\nbdi::never(x) :- temp(R, T) & limit(R, Max) & T > Max + 5.',
        {},
        'send = "cellar/temp"',
    ),
    "a sensor that says unknown": (
        '+temp(R, T) : T > 25 <- fan(R, "ON").\n'
        'bdi::never(blind) :- bdi::last(fan(R, "ON")) & not temp(R, _).',
        {},
        'payload = ""',
    ),
    "a time of day": (
        ON + 'bdi::never(x) :- bdi::last(fan(_, "ON")) & bdi::between("23:00", "05:00").',
        {},
        'advance = "11h"',
    ),
    "a tool's result": (
        '+pressed <- price("a", P); if (P > 40) { +dear }.\nbdi::never(x) :- dear.',
        {"config": BUTTON, "tools_py": TOOLS},
        "returns = 41",
    ),
    "a tool that fails": (
        '+pressed <- fan("a", "ON"); price("a", _); fan("a", "OFF").\n'
        'bdi::never(x) :- bdi::held(bdi::last(fan("a", "ON")), "1m").',
        {"config": BUTTON, "tools_py": TOOLS},
        "fails =",
    ),
    "a kill during a call": (
        '+pressed <- !ask.\n+!ask <- price("a", _).\n-!ask[error(outcome_unknown)] <- +lost.\n'
        "bdi::never(x) :- lost.",
        {"config": BUTTON, "tools_py": TOOLS, "verify_toml": "failures = false"},
        "interrupt = 1",
    ),
    "a kill before a message is acknowledged": (
        'heard(0).\n+pressed : not sent <- +sent; fan("a", "ON").\n'
        "+echo : heard(N) <- -+heard(N + 1).\nbdi::never(twice) :- heard(2).",
        {
            "config": BUTTON + '[[percepts]]\ntopic = "a/fan/set"\nevent = "echo"\n',
            "verify_toml": "ignore = ['echo', 'temp', 'door']",
        },
        "interrupt = 1",
    ),
    "a text that only contains a known one": (
        '+door(R, "shut") <- fan(R, "ON").\n+door(R, "open") <- fan(R, "OFF").\n'
        'bdi::never(x) :- door(R, S) & .substring("open", S) & bdi::last(fan(R, "ON")).',
        {"verify_toml": "ignore = ['temp']"},
        "open",
    ),
    "a refusal": (
        'bdi::approval(fan(_, "OFF")).\n+pressed <- !stop.\n+!stop <- fan("a", "OFF").\n'
        "-!stop <- +stuck.\nbdi::never(x) :- stuck.",
        {"config": BUTTON},
        "reject =",
    ),
    "a goal that is handed over": (
        "+!fill(Litres) : Litres > 100 <- +flood.\n+!fill(_).\nbdi::never(x) :- flood.",
        {},
        'goal = "fill(101)"',
    ),
    "two rooms": (
        '+door(R, "open") <- -+open(R).\nbdi::never(x) :- door(R, "open") & not open(R).',
        {},
        '"b/door"',
    ),
    "three rooms": ('bdi::never(x) :- .count(door(_, "open"), N) & N > 2.', {}, '"c/door"'),
    "a long text": ("bdi::never(x) :- door(_, S) & .length(S) > 12.", {}, "x" * 13),
    "a text in any case": (
        'bdi::never(x) :- door(_, S) & .lower_case(S, Low) & Low == "ajar".',
        {},
        'payload = "ajar"',
    ),
    "an age in seconds": (
        "+pressed : .age(temp(_, _), Ms) & Ms / 1000 > 90 <- +late.\nbdi::never(x) :- late.",
        {"config": BUTTON, "verify_toml": "ignore = ['door']"},
        "advance =",
    ),
    "a device": (
        '+dev::state("sensor.lux", L) : L < 30 <- !dev::ensure("light.hall", "on").\n'
        'bdi::never(x) :- dev::state("light.hall", "on") & dev::state("sensor.lux", L) & L > 500.',
        {"config": DEVICES},
        "state = 501",
    ),
    "an outage": (
        '+door(R, "open") <- .wait("1m"); fan(R, "OFF").\n'
        "bdi::never(x) :- lost.\n+bdi::undelivered(_) <- +lost.",
        {"verify_toml": "outages = true"},
        'broker = "down"',
    ),
    "claims that deadlock": (
        "@[claims(a)] +!one <- .wait(1000); !b.\n@[claims(b)] +!b.\n"
        "@[claims(b)] +!two <- .wait(1000); !a.\n@[claims(a)] +!a.\n-!one.\n-!two.",
        {},
        "claims are deadlocked",
    ),
}


@pytest.fixture(autouse=True)
def few_walks_after_every_state_is_covered(monkeypatch):
    monkeypatch.setattr("volition.testing.verification.agent_verification.LAST_WALKS", 300)


def fails_as_a_scenario(folder, finding):
    (folder / "tests").mkdir(exist_ok=True)
    (file := folder / "tests" / "story.toml").write_text(finding.scenario, "utf-8")
    with pytest.raises(AssertionError) as raised:
        run_scenario(file)
    return str(raised.value)


@pytest.mark.parametrize("fault", FAULTS)
def test_it_finds_a_fault_whose_story_fails_as_a_scenario(tmp_path, fault):
    plans, files, step = FAULTS[fault]
    verdict = verify(folder_with(tmp_path, plans, **files), transitions=4000)
    assert verdict.fault, verdict
    assert step in verdict.fault.scenario
    assert verdict.fault.headline in fails_as_a_scenario(tmp_path, verdict.fault)
    assert verdict.fault.scenario.count("\n  {") <= 6
    assert not (tmp_path / "called").exists()


def test_it_finds_an_agent_that_never_rests(tmp_path, monkeypatch):
    monkeypatch.setattr("volition.testing.virtual_process.MAX_CYCLES", 50)
    plans = '+door(R, "open") <- !spin.\n+!spin <- !!spin.'
    verdict = verify(folder_with(tmp_path, plans), transitions=100)
    assert verdict.fault.kind == "restless"
    assert "still busy" in fails_as_a_scenario(tmp_path, verdict.fault)


def test_a_small_agent_is_covered_whole_and_the_verdict_states_the_values(tmp_path):
    verdict = verify(folder_with(tmp_path, DRAUGHT + ON + OFF), transitions=5000)
    assert verdict.ok and verdict.complete
    assert "a/temp: T = 24, 25, 26; unknown" in verdict.inputs
    assert "in every state" in str(verdict)


@pytest.mark.parametrize(
    ("condition", "gap"),
    [
        ('.findall(R, door(R, "open"), Rooms) & .length(Rooms) > 40', "list 41 values of Room"),
        ('door(_, S) & .concat(S, "!", T) & T == "7!"', "test State through .concat"),
        ("door(_, _) & system.time < 0", "system.time"),
    ],
)
def test_what_its_inputs_cannot_tell_apart_is_not_called_covered(tmp_path, condition, gap):
    folder = folder_with(tmp_path, f"bdi::never(x) :- {condition}.")
    verdict = verify(folder, transitions=20)
    assert verdict.ok and not verdict.complete
    assert any(gap in line for line in verdict.not_covered)


def test_states_differ_by_how_long_a_value_has_counted_towards_a_mean(tmp_path):
    plans = '+door(R, _) : bdi::mean(temp(R, _), "10m", M) & M > 25 <- fan(R, "ON").'
    life = RewindableLife(model := AgentsModel([folder_with(tmp_path, plans)]))
    life.take(opening(life, model.narrow))
    life.take((Step(model.first, "send", "a/temp", {"payload": 20}),))
    new = life.states.look()
    life.take((Step(model.first, "advance", "10m"),))
    assert new.gap == 600_000
    assert life.states.look().digest() != new.digest()


def test_states_differ_by_the_order_in_which_readings_arrived(tmp_path):
    life = RewindableLife(AgentsModel([folder_with(tmp_path, "first(R) :- door(R, _).")]))
    digests = set()
    for rooms in ("ab", "ba", "aba"):
        life.unborn.restore()
        life.take(
            tuple(Step(life.model.first, "send", f"{r}/door", {"payload": "x"}) for r in rooms)
        )
        order = tuple(row["R"] for row in life._members[life.model.first].query("first(R)"))
        digests.add((order, life.states.look().digest()))
    assert len({digest for _, digest in digests}) == len(dict(digests)) == len(digests) == 2


def test_every_state_is_not_said_of_an_agent_that_draws_lots(tmp_path):
    plans = "!roll.\n+!roll <- .random(X); if (X < 0.000001) { +bad }.\nbdi::never(x) :- bad."
    verdict = verify(folder_with(tmp_path, plans, ""), transitions=100)
    assert verdict.ok and not verdict.complete
    (gap,) = verdict.not_covered
    assert gap.startswith(".random: it follows one seed, and others in ")


def test_a_search_that_is_cut_short_says_so():
    verdict = verify("examples/coldroom", transitions=60)
    assert verdict.ok and not verdict.complete
    assert "did not cover every state" in str(verdict)


def test_unhandled_failures_and_unreached_plans_are_reported_and_fail_nothing(tmp_path):
    plans = '+door(R, "open") <- ?temp(R, _).\n+temp(_, T) : T > 5 & T < 3 <- .print(T).'
    verdict = verify(folder_with(tmp_path, plans), transitions=300)
    assert verdict.ok
    assert "an intention failed" in fails_as_a_scenario(tmp_path, *verdict.failures)
    assert ["main.asl:2" in plan for plan in verdict.plans_never_reached] == [True]


@pytest.mark.parametrize(
    "settings",
    [
        "ignore = ['door']",
        "values.T = [20]",
        "never = ['door(R, \"open\") & bdi::last(fan(R, _))']",
    ],
)
def test_an_author_can_narrow_the_world(tmp_path, settings):
    verdict = verify(folder_with(tmp_path, DRAUGHT + ON, verify_toml=settings), transitions=5000)
    assert verdict.ok and verdict.complete


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("ignor = []", 'Did you mean "ignore"'),
        ("ignore = ['dor']", 'Did you mean "door"'),
        ("values.Temp = [1]", "no variable, entity or tool Temp"),
        ("values.T = ['hot']", "hot"),
        ("never = ['dor(_, _)']", "nothing supplies dor/2"),
        ("never = ['door(']", "cannot read"),
        ("goals = ['3 +']", "cannot read"),
        ("steps = [{ device = 'light.a' }]", "has no .devices."),
    ],
)
def test_a_mistake_in_the_settings_is_reported_with_its_file(tmp_path, settings, message):
    with pytest.raises(LoadError, match=f"(?s)verify.toml.*{message}"):
        verify(folder_with(tmp_path, DRAUGHT + ON, verify_toml=settings), transitions=10)


def test_several_agents_give_a_scenario_that_runs_them_all(tmp_path):
    asker = folder_with(tmp_path / "asker", '+door(_, "open") <- .send(cook, achieve, boil).')
    cook = folder_with(tmp_path / "cook", "+!boil <- +hot.\nbdi::never(x) :- hot.", "")
    verdict = verify([asker, cook], transitions=200)
    assert "property x of cook is violated" in fails_as_a_scenario(asker, verdict.fault)


def test_the_command_exits_1_and_saves_a_story_that_fails(tmp_path):
    folder = str(folder_with(tmp_path, DRAUGHT + ON))
    result = CliRunner().invoke(app, ["verify", folder, "--save", "--json"])
    assert result.exit_code == 1
    assert json.loads(result.stdout)["saved"].endswith("violation.toml")
    assert "draught" in CliRunner().invoke(app, ["test", folder]).stdout
    folder_with(tmp_path, DRAUGHT + ON + OFF)
    assert CliRunner().invoke(app, ["verify", folder, "--transitions", "100"]).exit_code == 0


@pytest.mark.parametrize("example", ["coldroom", "home"])
def test_a_restored_snapshot_goes_on_exactly_as_a_fresh_run_does(example):
    model = AgentsModel([Path("examples") / example])
    used, fresh = RewindableLife(model), RewindableLife(model)
    list(islice(random_walks(used, "any"), 150))
    used.unborn.restore()
    moves = [move for source in model.wide[example].sources for move in source.moves]
    wait = (moves[0][0]._replace(verb="advance", subject="7m", options={}),)
    used.take(opening(used, model.wide))
    fresh.take(opening(fresh, model.wide))
    story = [each for move in moves[::3] for each in (move, wait)]
    for at, move in enumerate(story):
        here = used.snapshot()
        for detour in (moves[-at % len(moves)], wait):
            used.take(detour)
        here.restore()
        assert used.take(move) == fresh.take(move)
        assert used.process.hosts[example].rows == fresh.process.hosts[example].rows


def test_a_remembered_plan_is_what_preparing_it_afresh_gives(monkeypatch):
    remembered, seen = PlanSearches.prepare, UserList()  # A snapshot would rewind a list.

    def compared(searches, core, really, candidate):
        seen.append(prepared := remembered(searches, core, really, candidate))
        assert prepared == really(candidate)
        return prepared

    monkeypatch.setattr(PlanSearches, "prepare", compared)
    life = RewindableLife(AgentsModel([Path("examples/coldroom")]))
    iced = {"fan/state": "ON", "heater/state": "OFF", "coil/state": "iced"}
    measured = ({"climate": {"sensor": {"temperature": degrees}}} for degrees in (3, 4))
    for first in (*measured, {"door": "open"}, {"heater/state": "OFF"}, {}):
        life.begin()
        for part, payload in (first | iced).items():
            life.take((Step("coldroom", "send", f"site/a/{part}", {"payload": payload}),))
    assert len(seen) == 5 and seen[0] is seen[1] and len(set(map(id, seen))) == 4


def test_a_step_that_would_take_hours_ends_with_the_time(tmp_path):
    plans = "!tick.\n+!tick <- for (.range(_, 1, 1000000000)) { .print(x) }."
    verdict = verify(folder_with(tmp_path, plans, ""), seconds=0)
    assert verdict.ok and not verdict.complete and "Nothing was verified" in verdict.conclusion
    life = RewindableLife(AgentsModel([folder_with(tmp_path, "!t.\n+!t <- .wait(1); !t.", "")]))
    life.deadline = time.monotonic() + 0.05
    with pytest.raises(OutOfTime):
        life.take((Step(life.model.first, "advance", "30d"),))


LOTS = "!roll.\n+!roll <- .random(X); if (X < 0.05) { +bad }.\nbdi::never(x) :- bad."
SEASON = """
+temp(R, T) : T < 18 & not bdi::dates("06-01", "08-31") <- fan(R, "ON").
bdi::never(x) :- bdi::dates("06-01", "08-31") & bdi::last(fan(_, "ON")).
"""
DAILY = 'timezone = "Europe/Berlin"\n[[schedules]]\nat = "18:00"\ngoal = "note(job)"\n'
LATE = """
late :- bdi::between("02:10", "02:40").
bdi::watch(late).
+late <- !note(begins).
-late <- !note(ends).
+!note(What) <- +did(What, system.time).
"""


@pytest.mark.parametrize(
    ("plans", "config", "telling"),
    [(LOTS, "", "seed = "), (SEASON, FAN, "start = 2027-05-3")],
    ids=["draws", "days"],
)
def test_walks_try_other_draws_and_other_days(tmp_path, plans, config, telling):
    folder = folder_with(tmp_path, plans, config, verify_toml="kills = false")
    assert telling in verify(folder, transitions=2000).fault.scenario


def test_walks_try_other_orders_of_turns(tmp_path):
    sender = '!go.\n+!go <- .wait("1s"); .send(log, tell, {}).'
    log = "+done : not ready <- +early.\nbdi::never(x) :- early.\nbdi::accepts(_, _, _)."
    agents = {"a": sender.format("ready"), "b": sender.format("done"), "log": log}
    for name, plans in agents.items():
        (tmp_path / f"{name}.asl").write_text(plans)
        (tmp_path / f"{name}.verify.toml").write_text("kills = false")
    paths = sorted(tmp_path.glob("*.asl"))
    assert "shuffle = true" in verify(paths, transitions=300).fault.scenario
    (tmp_path / "a.verify.toml").write_text("kills = false\nshuffle = false")
    assert verify(paths, transitions=300).complete


@pytest.mark.parametrize("day", ["01-14", "03-28", "10-31"])
def test_leaving_out_the_polls_of_the_clock_changes_nothing(tmp_path, day):
    start = f"2027-{day}T00:00:00"
    folder = folder_with(tmp_path, LATE, DAILY, verify_toml=f"start = {start}")
    life = RewindableLife(AgentsModel([folder]))
    plain = VirtualAgent(folder, start=datetime.fromisoformat(start))
    life.take((Step(life.model.first, "advance", "24h"),))
    plain.advance("24h")
    (host,) = life.process.hosts.values()
    did = Member(life.process, host).query("did(What, When)")
    assert did == plain.query("did(What, When)") and did and host.commits < 500


def test_the_facts_of_a_large_agent_are_not_all_paired(tmp_path):
    table = " ".join(f"shelf({n})." for n in range(400))
    folder = folder_with(tmp_path, f'{table}\n+door(R, "open") <- fan(R, "OFF").')
    search = NoveltyFirst(RewindableLife(AgentsModel([folder])))
    list(islice(search.run(), 20))
    assert 0 < len(search._pairs) < 1000
