"""The values that verify works out for an input, and what it says where it cannot."""

import pytest

from tests.verification.agents import folder_with
from volition.testing import run_scenario, verify
from volition.testing.verification.model import AgentsModel

BROKER = "[broker]\nurl = 'mqtt://localhost'\n"
DEVICES = BROKER + "[devices]\ndiscovery = true\n"
TOOLS = """
from dataclasses import dataclass
from volition import function, internal_action, tool

LOWEST = 5.5

def below(ph):
    return ph < 5.8

@internal_action(".acidic")
def acidic(ph: float) -> bool:
    return LOWEST < ph and below(ph)

@function("pool.limit")
def limit(season: str) -> float:
    return len(season) * 7

@dataclass
class Weather:
    place: str
    wind: float

@tool
def look() -> RESULT: ...
"""


def sensor(kind):
    return f"{BROKER}[[percepts]]\ntopic = 's'\nbelief = 's(X)'\nfields.X.type = '{kind}'\n"


def reading(folder, kind, plans):
    return folder_with(folder, plans, sensor(kind), tools_py=TOOLS.replace("RESULT", "None"))


def calling(folder, result, condition):
    plans = f"!go.\n+!go <- look(X); if ({condition}) {{ +bad }}.\n-!go.\nbdi::never(x) :- bad."
    return folder_with(folder, plans, "", tools_py=TOOLS.replace("RESULT", result))


def assert_finds(folder, transitions=300):
    verdict = verify(folder, transitions=transitions)
    assert verdict.fault, verdict
    (folder / "tests").mkdir()
    (story := folder / "tests" / "story.toml").write_text(verdict.fault.scenario, "utf-8")
    with pytest.raises(AssertionError, match="is violated"):
        run_scenario(story)
    return verdict.fault.scenario


def gaps_of(folder):
    (world,) = AgentsModel([folder]).narrow.values()
    return "\n".join(world.gaps(set(world.scripts)))


@pytest.mark.parametrize(
    ("kind", "condition"),
    [
        ("json", 'json.path(X, "a.level", 99) < 20 & json.path(X, "b", "") == "on"'),
        ("json", '.map.get(X, "a", A) & .map.get(A, "is", "cat") & .map.get(A, "p", P) & P > 0.8'),
        ("json", '.map.get(X, "a", 1) & not .map.get(X, "b", _)'),
        ("json", 'json.path(X, "rows[1].n", 0) == 7'),
        ("json", '.map.get(X, "ok", Ok) & not Ok'),
        ("text", 'json.path(X, "a.b", 0) == 7'),
        ("text", 'json.parse(X, J) & .map.get(J, "on", true)'),
    ],
)
def test_a_document_is_built_from_the_parts_that_the_plans_read(tmp_path, kind, condition):
    assert_finds(reading(tmp_path, kind, f"bdi::never(x) :- s(X) & {condition}."))
    assert not gaps_of(tmp_path)


@pytest.mark.parametrize(
    "condition",
    [
        "math.abs(X) > 50 & X < 10",
        "math.abs(X - 20) > 3 & X < 20 & X > 16.5",
        "100 - X > 70 & 100 - X < 80",
        "-X > 500 & -X < 600",
        "limit(high, L) & limit(band, B) & X == L + B & X > 1",
        "limit(high, L) & limit(band, B) & X == L * B",
    ],
)
def test_an_edge_is_found_through_a_sign_or_a_sum_of_fixed_facts(tmp_path, condition):
    plans = f"limit(high, 72). limit(band, 5).\nbdi::never(x) :- s(X) & {condition}."
    assert_finds(reading(tmp_path, "number", plans))
    assert not gaps_of(tmp_path)


@pytest.mark.parametrize(
    ("kind", "condition"),
    [
        ("number", ".acidic(X)"),
        ("number", "X * 9 / 5 + 32 > 60 & X * 9 / 5 + 32 < 70"),
        ("json", '.map.get(X, "zones", Zones) & .list(Zones) & .member("porch", Zones)'),
    ],
)
def test_likely_values_are_tried_where_none_can_be_worked_out(tmp_path, kind, condition):
    assert_finds(reading(tmp_path, kind, f"bdi::never(x) :- s(X) & {condition}."), 600)


@pytest.mark.parametrize(
    ("kind", "condition", "cause"),
    [
        ("number", ".acidic(X)", ".acidic"),
        ("number", 'X > pool.limit("summer")', "pool.limit"),
        ("number", "X mod 7 == 3", "mod"),
        ("number", "s(Y) & X + Y > 30 & X < 20", "a sum or difference"),
        ("number", "bdi::held(known(_), X)", "a length of time"),
        ("number", "math.sqrt(X) > 30", "math.sqrt"),
        ("number", "A = X / 10 & B = A - 40 & B > 21", "arithmetic in several steps"),
        ("number", 'text.number(X, 0) == "42"', "text.number"),
        ("number", ".map.create(M) & .map.put(M, k, X) & .map.get(M, k, V) & V > 3", ".map.put"),
        ("text", '.concat("mode_", X, M) & known(M)', ".concat"),
        ("text", ".upper_case(X, U) & .length(U) > 3", ".upper_case"),
        ("json", "X = [A, B] & A > B", "a list pattern"),
        ("json", 'json.path(X, "a[?on].n", 0) > 1', "json.path"),
        ("json", '.map.get(X, "a", null)', "a comparison with null"),
    ],
)
def test_a_value_that_is_tested_through_a_computation_is_not_covered(
    tmp_path, kind, condition, cause
):
    folder = reading(tmp_path, kind, f'known("x").\nbdi::never(x) :- s(X) & {condition}.')
    assert f"s: the plans test X through {cause}" in gaps_of(folder)


def test_a_part_that_shares_a_slot_with_its_whole_is_not_unfolded_for_ever(tmp_path):
    steps = "; ".join(f'!show(json.path(J, "{key}", 0))' for key in "abcdef")
    plans = f"+s(J) <- {steps}; !show(J).\n+!show(V) <- .print(V)."
    assert "deeply nested parts" in gaps_of(reading(tmp_path, "json", plans))


def test_listing_its_values_closes_the_gap(tmp_path):
    folder = reading(tmp_path, "number", "bdi::never(x) :- s(X) & .acidic(X).")
    (folder / "verify.toml").write_text("values.X = [7]")
    assert verify(folder, transitions=200).complete


def test_a_computation_for_people_to_read_is_no_gap(tmp_path):
    plans = """
        +s(X) : X > 3 <- .concat("It is ", X * X, Text); !say(Text); !say("Mind that.").
        +!say(Text) <- .print(Text).
    """
    assert not gaps_of(reading(tmp_path, "number", plans))


@pytest.mark.parametrize(
    ("result", "condition"),
    [
        ("dict", '.map.get(X, "status", "banned") & .map.get(X, "unpaid", 0)'),
        ("Weather", '.map.get(X, "wind", W) & W > 60'),
        ("list[Weather]", '.member(Day, X) & .map.get(Day, "wind", W) & W > 60'),
        ("list[float]", ".length(X) > 2"),
        ("str", '.substring("ERR", X)'),
        ("float | None", "X == null"),
    ],
)
def test_a_result_is_made_like_a_message(tmp_path, result, condition):
    assert_finds(calling(tmp_path, result, condition))


def test_results_states_names_and_goals_have_gaps_too(tmp_path):
    config = DEVICES + "[[percepts]]\ntopic = 'seen/{Who}'\nevent = 'seen(Who)'\n"
    plans = """
        +seen(Who) : .prefix("guest", Who) <- look(R); if (R mod 2 == 0) { +even }.
        +dev::state("sensor.washer", S) : .prefix("E", S) <- +broken.
        +!dose(Ph) : .acidic(Ph) <- +dosed.
    """
    gaps = gaps_of(folder_with(tmp_path, plans, config, tools_py=TOOLS.replace("RESULT", "int")))
    names = {line.partition(": ")[0] for line in gaps.splitlines()}
    assert names == {"seen/{Who}", "look", "sensor.washer", "!dose/1"}


def test_a_sample_of_combinations_is_not_every_state(tmp_path):
    fields = "".join(f"fields.{v} = {{ type = 'number', path = '{v}' }}\n" for v in "ABCD")
    config = f"{BROKER}[[percepts]]\ntopic = 's'\nevent = 's(A, B, C, D)'\n{fields}"
    plans = "+s(A, B, C, D) : A == 1 & B == 1 & C == 1 & D == 1 <- +all."
    assert "only 64 of 81 combinations" in gaps_of(folder_with(tmp_path, plans, config))


def test_a_value_meets_the_constants_of_the_agent_that_it_is_sent_to(tmp_path):
    (one := tmp_path / "one").mkdir()
    folder_with(one, "+s(X) <- .send(other, tell, heat(X)).", sensor("number"))
    (other := tmp_path / "other.asl").write_text("bdi::never(x) :- heat(T) & T > 70.")
    assert "payload = 71" in verify([one, other], transitions=100).fault.scenario


def test_a_device_can_be_slow_to_obey(tmp_path):
    plans = """
        +dev::state("binary_sensor.leak", "on") <- !dev::ensure("switch.pump", "off").
        bdi::never(x) :- bdi::held(.intend(dev::ensure("switch.pump", _)), "1s").
    """
    folder = folder_with(tmp_path, plans, DEVICES, verify_toml="unknown = false")
    assert 'slow = "2s"' in assert_finds(folder, 2000)
