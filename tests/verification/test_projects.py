"""Verifying a Jason project, with its Python environment."""

import json

import pytest
from typer.testing import CliRunner

from volition.cli import app
from volition.plans.program import LoadError
from volition.testing import VirtualSociety, run_scenario, verify

WELL = """
from volition import Environment, action

class Well(Environment):
    def __init__(self):
        self.left = self.simulation.random.randint(4, 40)

    def shared_percepts(self):
        return [f"left({self.left})"] + (["dry"] if self.left < 0 else [])

    @action
    def draw(self, agent):
        self.left -= 1
"""
RAIN = """
from volition import tool

@tool(timeout="5s")
def rain() -> bool:
    '''Whether it will.'''
    raise SystemExit("a real tool was called")
"""
GREEDY = '!go.\n+!go : left(N) & N > 0 <- draw; .wait("1s"); !go.\n+!go.\n'
"""Two of these overdraw a well that starts with an odd number."""
ONCE = "!go.\n+!go <- draw.\n"
DRY = "bdi::never(overdrawn) :- dry.\n"
RACE = """
!go.
+!go <- .my_name(Me); .send(drawer1, tell, here(Me)).
+here(Name) : not first(_) <- +first(Name).
bdi::never(overtaken) :- first(drawer2).
"""


def village(path, plans, well=WELL, **files):
    files |= {"v_mas2j": "MAS v { environment: well.Well agents: drawer #2; }"}
    for name, text in {"drawer_asl": plans, "well_py": well, **files}.items():
        (path / name.replace("_", ".")).write_text(text, "utf-8")
    return path / "v.mas2j"


FAULTY = {
    "another seed": ({"plans": GREEDY + DRY}, "seed = 2"),
    "no time passes": ({"plans": "!go.\n+!go <- draw; !go.\n" + DRY}, '"0s"'),
    "a goal from outside": (
        {"plans": "+!sip <- while (true) { draw }.\n" + DRY},
        "goal",
    ),
    "an order of turns": ({"plans": RACE, "verify_toml": "shuffle = true"}, "shuffle = true"),
    "a tool that fails": (
        {
            "plans": "!go.\n+!go <- +asking; rain(_); -asking.\n"
            'bdi::never(x) :- bdi::held(asking, "1m").',
            "tools_py": RAIN,
        },
        'tool = "rain"',
    ),
    "an assertion of the environment's": (
        {"plans": ONCE, "well": WELL.replace("return [f", "assert self.left != 7; return [f")},
        "makes no mistake",
    ),
    "a step of verify.toml": (
        {
            "plans": "bdi::never(x) :- .my_name(drawer2) & banned.",
            "verify_toml": 'steps = [{ agent = "drawer2" }, { believe = "banned" }]',
        },
        "believe",
    ),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_it_finds_a_fault_whose_saved_story_fails(tmp_path, fault):
    files, telling = FAULTY[fault]
    project = village(tmp_path, **files)
    options = ["--transitions", "2000", "--save", "--json"]
    done = CliRunner().invoke(app, ["verify", str(project), *options])
    verdict = json.loads(done.output)
    assert done.exit_code == 1 and telling in verdict["fault"]["scenario"]
    with pytest.raises(AssertionError, match=r"is violated|has a mistake"):
        run_scenario(verdict["saved"])


def test_the_verdict_names_its_seeds_and_never_claims_every_state(tmp_path):
    verdict = verify(village(tmp_path, RACE), transitions=100, seed=4)
    assert verdict.ok and not verdict.complete and verdict.transitions == 100
    assert verdict.seeds == list(range(5, 5 + len(verdict.seeds)))
    assert f"seeds: 5 to {verdict.seeds[-1]}, a run for each" in verdict.inputs
    assert "turns: in the order of volition run" in verdict.inputs
    assert "do not cover every state" in verdict.conclusion


def test_an_agent_that_never_rests_is_not_called_covered(tmp_path, monkeypatch):
    monkeypatch.setattr("volition.testing.verification.project_runs.ROUNDS", 2100)
    verdict = verify(village(tmp_path, "!go.\n+!go <- !go.\n" + DRY), transitions=4200)
    assert verdict.seeds == [1, 2]
    assert "the rest of 2 runs, cut off after 0s" in verdict.not_covered
    assert any("properties of drawer1" in line for line in verdict.not_covered)


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("lefft(_)", "Did you mean left/1?"),
        ("left(_, _)", "no run perceived left/2"),
        ("left(none)", "with the value none"),
        ("dry", ""),
    ],
)
def test_a_property_that_reads_what_the_environment_lacks_is_reported(tmp_path, body, warning):
    verdict = verify(village(tmp_path, f"{ONCE}bdi::never(x) :- {body}."), transitions=10)
    assert warning in "".join(verdict.warnings) and bool(verdict.warnings) == bool(warning)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("kills = false", "does not apply to a project"),
        ('goals = ["og"]', "no agent has a plan for og"),
        ('steps = [{ agent = "drawer3" }]', "there is no agent drawer3"),
        ("steps = [{ restart = true }]", "cannot crash and restart"),
    ],
)
def test_a_mistake_in_its_settings_has_its_place(tmp_path, settings, message):
    with pytest.raises(LoadError, match=f"verify.toml:1:.*{message}"):
        verify(village(tmp_path, ONCE, verify_toml=settings), transitions=10)


def test_an_alarm_that_an_earlier_one_has_overtaken_does_not_move_the_clock(tmp_path):
    plans = '!long.\n+!long <- .wait("10s"); +rested.\n+!short <- .wait("1s").'
    society = VirtualSociety(village(tmp_path, plans))
    society["drawer1"].goal("short")
    society.advance("1m")
    society["drawer1"].expect(belief="rested")
