"""Time and derived state in conditions, ttl, and schedules."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.harness import START, Agent, percept
from volition.runtime.ports import Schedule
from volition.terms.model import struct

BERLIN = ZoneInfo("Europe/Berlin")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp() * 1000


def watching(start, condition, more="", **options):
    source = f"bdi::watch(c). c :- {condition}. +c <- .print(yes). -c <- .print(no). {more}"
    return start(source, **{"percepts": ["t(K, V)"], **options})


@pytest.mark.parametrize("held", ["t(a, _)", "warm(a)", "t(a, T) & T > 8"])
def test_a_new_value_is_no_break_where_the_condition_does_not_name_it(start, held):
    agent = watching(start, f'bdi::held({held}, "10s")', "warm(K) :- t(K, T) & T > 8.")
    assert agent.perceive("t(a, 9)").advance("4s").perceive("t(a, 10)").advance(5999).lines == []
    assert agent.advance(1).lines == ["yes"]
    assert agent.perceive("t(a, _)").perceive("t(a, 9)").advance("9s").lines == ["yes", "no"]


def test_a_named_variable_is_held_for_each_value(start):
    agent = watching(start, 'bdi::held(t(K, V), "10s")').perceive("t(a, 1)", "t(b, 1)")
    assert agent.advance("5s").perceive("t(a, 2)").advance("5s").lines == ["yes"]
    assert agent.values('bdi::held(t(X, V), "10s")') == ["b"]


def test_held_works_on_a_negation_and_in_a_context(start):
    agent = start('+!q : bdi::held(not motion, "5m") <- .print(quiet). +!q <- .print(busy).')
    agent.advance("5m").adopt("q").believe("motion").forget("motion").adopt("q")
    assert agent.lines == ["quiet", "busy"]


def test_the_clock_of_a_negation_with_a_variable_starts_when_it_is_first_asked(start):
    agent = start("""bdi::wanted(off(R)) :- lit(R) & bdi::held(not motion(R), "5m").
        +!off(R) <- .print(R).""")
    agent.advance("1h").believe("lit(a)").believe("lit(b)").advance("1m").believe("motion(b)")
    assert agent.forget("motion(b)").advance("4m").lines == ["a"]
    assert agent.advance("1m").lines == ["a", "b"]


def test_between_follows_the_agents_time_zone_over_midnight(start):
    agent = watching(
        start, 'bdi::between("22:00", "06:00")', timezone=BERLIN, wall=at("2027-01-14T21:58:30")
    )
    assert agent.advance("89s").lines == []
    assert agent.advance("1s").lines == ["yes"]
    assert agent.crash("7h59m").advance("59s").lines == ["yes"]
    assert agent.advance("1s").lines == ["yes", "no"]


def test_now_moves_once_a_minute(start):
    agent = watching(start, f"bdi::now(T) & T > {START:.0f}")
    assert agent.advance("59s").lines == [] and agent.advance("1s").lines == ["yes"]


def test_recent_lists_readings_with_repeats_and_forgets_them_in_time(start):
    agent = watching(start, 'bdi::recent(t(a, _), "1m", L) & .length(L) >= 3')
    assert agent.values('bdi::recent(t(a, _), "1m", X)') == [[]]
    agent.perceive("t(a, 1)").advance("10s").perceive("t(a, 1)").perceive("t(b, 7)")
    assert agent.perceive("t(a, 2)").values('bdi::recent(t(a, _), "1m", X)') == [[1, 1, 2]]
    assert agent.advance("49s").lines == ["yes"] and agent.advance("1s").lines == ["yes", "no"]


def test_recent_counts_events(start):
    percepts = [percept("press(B)", "event", key=())]
    agent = watching(start, 'bdi::recent(press(up), "1s", [_, _])', percepts=percepts)
    assert agent.perceive("press(up)").perceive("press(down)").lines == []
    assert agent.perceive("press(up)").lines == ["yes"]


def test_connected_follows_the_link():
    agent = watching(Agent, "bdi::connected", has_broker=True)
    assert agent.connect().disconnect().connect().lines == ["yes", "no", "yes"]


def test_watch_raises_an_event_for_each_answer_that_changes(start):
    agent = start(
        """bdi::watch(hot(_)).  hot(K) :- t(K, V) & V > 8.
        +hot(K) <- .print("+", K).  -hot(K) <- .print("-", K).""",
        percepts=["t(K, V)"],
    )
    agent.perceive("t(a, 9)", "t(b, 9)").perceive("t(a, 10)").crash().perceive("t(b, 1)")
    assert agent.lines == ["+a", "+b", "-b"]


def test_a_wait_wakes_for_time_in_its_condition(start):
    agent = start('x. !a. +!a <- .wait(bdi::held(x, "1m")); .print(on).')
    assert agent.advance("59s").lines == [] and agent.advance("1s").lines == ["on"]


def test_a_second_trigger_does_not_push_a_wait_past_its_condition(start):
    agent = start("+!a(N) <- .wait(ok); .print(N).").adopt("a(1)").adopt("a(2)").advance("1h")
    assert agent.lines == [] and agent.believe("ok").lines == ["1", "2"]


def test_adding_a_ttl_belief_again_restarts_its_timer(start):
    agent = start('+!a <- +b[ttl("1m")]. +b <- .print(came). -b <- .print(went).')
    assert agent.adopt("a").advance("30s").adopt("a").advance("59s").lines == ["came"]
    assert agent.advance("1s").lines == ["came", "went"]


def test_removing_a_ttl_belief_stops_its_timer(start):
    agent = start("").believe('b[ttl("1m")]').forget("b").believe("b")
    assert agent.advance("1h").holds("b")


def scheduled(cron, wall, catch_up=False):
    schedule = Schedule(cron, struct("job"), BERLIN, catch_up)
    source = '+!job <- .date(_, _, D); .time(H, M, _); .print(D, " ", H, ":", M).'
    return Agent(source, schedules=(schedule,), timezone=BERLIN, wall=wall)


@pytest.mark.parametrize(
    ("cron", "since", "runs"),
    [
        ("30 2 * * *", "2027-03-27T12:00", ["28 3:0", "29 2:30"]),
        ("0 2 * * *", "2027-10-30T12:00", ["31 2:0", "1 2:0"]),
        ("30 2 * * *", "2027-10-30T12:00", ["31 2:30", "1 2:30"]),
        ("30 22 * * *", "2027-03-27T12:00", ["27 22:30", "28 22:30"]),
        ("30 22 * * *", "2027-10-30T12:00", ["30 22:30", "31 22:30"]),
    ],
)
def test_a_daily_job_runs_once_a_day_across_a_clock_change(cron, since, runs):
    assert scheduled(cron, at(since)).advance("2d").lines == runs


def test_a_restart_in_the_repeated_hour_does_not_repeat_the_job():
    agent = scheduled("30 2 * * *", at("2027-10-31T01:00")).advance("2h10m").crash()
    assert agent.advance("3h").lines == ["31 2:30"]


def test_a_wait_lasts_its_length_across_a_clock_change():
    agent = Agent(
        '!a. +!a <- .wait("2h"); .print(on).', timezone=BERLIN, wall=at("2027-10-31T01:30")
    )
    assert agent.advance("7199s").lines == [] and agent.advance("1s").lines == ["on"]


@pytest.mark.parametrize(("catch_up", "runs"), [(True, ["17 12:0"]), (False, [])])
def test_runs_missed_in_downtime_are_made_up_once_if_asked(catch_up, runs):
    agent = scheduled("30 2 * * *", at("2027-01-14T12:00"), catch_up).crash("3d").crash()
    assert agent.lines == runs and bool(agent.logged("was missed")) != catch_up


def test_a_clock_that_starts_in_1970_runs_nothing_until_it_is_set():
    agent = scheduled("30 2 * * *", 0, catch_up=True).advance("5h")
    agent.offset = at("2027-01-14T02:00") - agent.now
    assert agent.advance("29m").lines == [] and agent.advance("1m").lines == ["14 2:30"]


def test_a_clock_that_is_set_back_repeats_no_job():
    agent = scheduled("30 2 * * *", at("2027-01-14T02:00")).advance("1h")
    agent.offset -= 3_600_000
    assert agent.advance("2h").lines == ["14 2:30"]


@pytest.mark.parametrize("body", ["r{0}(X)", "mode(a) & r{0}(X) | mode(b) & r{0}(X)"])
def test_held_works_over_many_layers_of_rules(body):
    layers = "\n".join(f"r{n + 1}(X) :- {body.format(n)}." for n in range(1200))
    plans = '+!report(X) <- .print(X).  bdi::wanted(report(X)) :- bdi::held(r1200(X), "1m").'
    agent = Agent(f"mode(a).  r0(X) :- open(X).\n{layers}\n{plans}").believe("open(door)")
    assert agent.advance("59s").lines == []
    assert agent.advance("2s").lines == ["door"]


def test_held_sees_through_recursive_rules_which_arguments_only_a_query_binds():
    agent = Agent("""
        quiet(Room) :- not motion(Room).  calm(Room) :- quiet(Room).
        calm(Room) :- next(Room, Other) & calm(Other).
        bdi::wanted(dim(Room)) :- room(Room) & bdi::held(calm(Room), "1m").
        room(hall).  +!dim(Room) <- .print(Room).""")
    assert agent.advance("61s").lines == ["hall"]


@pytest.mark.parametrize(
    "rules",
    [
        "name(Id, N) :- alias(Id, N).  name(Id, Id) :- not alias(Id, _).",
        "name(Id, N) :- same(Id, N).  same(X, X).",
    ],
)
def test_held_counts_from_the_start_through_a_rule_that_passes_an_argument_on(rules):
    agent = Agent(f"""{rules}
        +!report : bdi::held(flat(Id) & name(Id, N), "1m") <- .print(N).""")
    agent.believe("flat(torch)").advance("59s").believe("flat(lamp)").advance("2s")
    assert agent.adopt("report").lines == ["torch"]
