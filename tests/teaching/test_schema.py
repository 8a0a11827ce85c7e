"""A model fills in the form of a rule, and is held to the sentence and to ``[ask]``."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from benchmarks.teach.house import build
from benchmarks.teach.run import play
from tests.llm.server import Server
from tests.teaching.test_percepts import COLD_ROOM
from tests.teaching.test_reading import AROUND
from volition.agent.location import AgentLocation
from volition.cli import app
from volition.llm.english.words import words
from volition.teaching.meaning import understand
from volition.teaching.rule import Declined
from volition.teaching.schema import RuleSchema
from volition.teaching.teacher import Teacher
from volition.teaching.wording import Wording

SENTENCE = "Brr! Study colder than 17 a good 10 minutes on weekends? Heater on, unless Ann is out"
COLD = {"reading": "Study temperature", "is": "below", "number": 17, "for": "10m"}
RULE = {
    "when": [COLD],
    "unless": [{"state": "Ann is away", "for": None}],
    "days": ["saturday", "sunday"],
    "then": [{"do": "turn on Study heater"}],
}


def reply(rule):
    empty = {"at": None, "every": None, "when": [], "if": [], "unless": [], "between": None}
    return {"missing": None, "rules": [empty | {"days": []} | rule]}


def written(sentence, filled, around=AROUND, agrees=True):
    def choose(said, options):
        return 0 if agrees and said == sentence else None

    rules = understand(around, sentence, choose, lambda *_: filled)[0]
    return " ".join(line.strip() for rule in rules for line in Wording(around).rule(rule))


def test_a_models_rule_is_installed_by_a_person_only_and_then_acts(tmp_path):
    command = ["teach", str(tmp_path / "house"), SENTENCE, "--for", "10ms", "--yes"]
    with Server() as server:
        model = f'[[models]]\nname = "local"\nurl = "{server.url}"\nmodel = "m"\n'
        folder = build(tmp_path / "house", model)
        server.script = [json.dumps(reply(RULE)), json.dumps({"option": "yes"})] * 2
        refused = CliRunner().invoke(app, command)
        assert refused.exit_code == 1 and not (folder / "modules").exists()
        assert "When Study temperature has been below 17 °C for 10 minutes" in refused.stdout
        assert "A model wrote this rule" in refused.stdout
        assert CliRunner().invoke(app, command, input="y\n").exit_code == 0
    play(
        folder,
        "12:00; study_temperature=15; +1h; >; study_temperature=20; +48h;"
        " study_temperature=15; +9m; >; +2m; > study_heater=on",
    )


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"when": [COLD | {"for": None}]}, 'leaves out "10"'),
        ({"when": [COLD | {"number": 18}]}, 'leaves out "17"'),
        ({"days": []}, "other days"),
        ({"unless": []}, 'leaves out "ann"'),
        ({"then": [{"notify": "ann", "text": None}]}, 'leaves out "heater"'),
        ({"then": [{"wait": "5m"}, *RULE["then"]]}, "adds a figure"),
        ({"between": {"start": "sunset", "end": "sunrise"}}, "adds the sun"),
        ({"then": [{"do": "unlock Front door lock"}]}, "did not fit"),
        ({"then": [{"run": ".shell", "with": {}}]}, "did not fit"),
        ({"guard": "bdi::forbidden(_)."}, "did not fit"),
        ({"at": "29:00"}, "not a time of day"),
    ],
)
def test_a_rule_that_drops_or_invents_a_part_is_declined(change, why):
    with pytest.raises(Declined, match=why):
        written(SENTENCE, reply(RULE | change))


def test_the_form_has_only_what_ask_lists():
    for allowed, steps in [(["notify"], {"notify"}), (["dev::set"], {"do"})]:
        schema = RuleSchema(replace(AROUND, allowed=allowed), words("coffee maker"))
        assert schema.options.keys() == {"state", "run", *steps}


def test_a_model_can_decline_and_must_agree_with_its_rule():
    with pytest.raises(Declined, match="cannot sense or do"):
        written(SENTENCE, reply(RULE) | {"missing": "a good"})
    with pytest.raises(Declined, match="does not agree"):
        written(SENTENCE, reply(RULE), agrees=False)


def test_a_models_rule_can_be_about_each_room():
    state = "the state of room <Room>, part <Part> is ON"
    rule = {
        "when": [{"state": state, "Room": None, "Part": "backup", "for": None}],
        "then": [{"notify": "everyone", "text": None}],
    }
    around = Teacher(AgentLocation(COLD_ROOM)).around
    assert written("Let us know if the backup kicks in", reply(rule), around).startswith(
        "For each <Room>: When the state of room <Room>, part backup is ON, run notify(<Room>,"
    )
