import pytest

from tests.social.town import Town
from volition.explain import explanations
from volition.runtime.ports import Limits
from volition.terms.model import HEADROOM


def test_a_told_belief_has_its_sender_as_source_and_untell_takes_only_that_away():
    town = Town(
        ann="+!go <- .send(bob, tell, [v(1), v(2)]). +!undo <- .send(bob, untell, v(_)).",
        bob='v(1). -v(N)[source(S)] <- .print(N, " ", S).',
    ).adopt("ann", "go")
    assert town["bob"].values("v(X)[source(ann)]") == [2, 1]
    town.adopt("ann", "undo")
    assert town["bob"].values("v(X)") == [1]
    assert sorted(town["bob"].lines) == ["1 ann", "2 ann"]


def test_each_signal_is_an_event_and_leaves_no_belief():
    town = Town(
        ann="!go. +!go <- .broadcast(signal, hi); .broadcast(signal, hi).",
        bob="+hi[source(S)] <- .print(S).",
    )
    assert town["bob"].lines == ["ann", "ann"]
    assert not town["bob"].holds("hi")


def test_a_local_agents_unachieve_drops_a_goal_whoever_gave_it():
    town = Town(
        ann="!go. +!go <- .send(bob, achieve, nap(1)); .send(bob, unachieve, nap(1)).",
        bob='!nap(1). !nap(2). +!nap(N) <- .wait("1s"); .print(N).',
    ).advance("2s")
    assert town["bob"].lines == ["2"]


@pytest.mark.parametrize("again", ["!", "!!"])
def test_a_strangers_unachieve_drops_only_its_own_goal_even_one_that_loops(again):
    plans = f'!tick(own). +!tick(Who) <- .wait("1s"); .print(Who); {again}tick(Who).'
    town = Town(bob="bdi::accepts(_, _, _). " + plans)
    town.write("bob", {"performative": "request", "content": "tick(given)"})
    town.advance("1500ms")["bob"].crash()
    town.write("bob", {"performative": "cancel", "content": "tick(_)"})
    assert sorted(town.advance("1s")["bob"].lines) == ["given", "own", "own"]


@pytest.mark.parametrize("options", [{}, {"crash_every_cycle": True}])
def test_questions_wait_for_their_answers(options):
    ann = """!go. +!go <-
        .send(bob, askOne, v(_), A); .print(A);
        .send(bob, askOne, w(_), B); .print(B);
        .send(bob, askAll, v(_), C); .print(C);
        .send(bob, query_if, v(2), D); .print(D);
        .send(bob, askOne, double(4, _), double(_, E)); .print(E);
        .send(mute, askOne, v(_), F, 500); .print(F);
        .send([bob, mute], askOne, v(_), G, "1s"); .print(G)."""
    town = Town(options, ann=ann, bob="v(1). v(2). +?double(N, 2 * N).", mute=None).advance("2s")
    assert town["ann"].lines == [
        *("v(1)[source(bob)]", "false", "[v(1)[source(bob)],v(2)[source(bob)]]", "true", "8"),
        *("timeout", "[v(1)[source(bob)],timeout]"),
    ]
    assert not town["ann"].holds("v(_)")


def test_the_answer_to_a_question_that_does_not_wait_is_believed():
    town = Town(ann="!go. +!go <- .send(bob, askOne, v(_)); .send(bob, askOne, w).", bob="v(1).")
    assert town["ann"].holds("v(1)[source(bob)]")
    assert town.acts("ann") == ["query-ref", "query-ref"]


def test_an_answer_after_the_timeout_is_dropped():
    town = Town(
        ann="!go. +!go <- .send(bob, askOne, v(_), A, 500); .print(A).",
        bob='+?v(1) <- .wait("1s").',
    ).advance("2s")
    assert town["ann"].lines == ["timeout"]
    assert town.acts("bob") == ["inform"] and not town["ann"].holds("v(_)")


def test_plans_are_told_asked_for_and_taken_back():
    ann = """
        +!teach <- .send(bob, tellHow, { @hi +!greet <- .print(hi) }); .send(bob, achieve, greet).
        +!learn <- .send(bob, askHow, { +!greet }, Plans); .add_plan(Plans); !greet.
        +!undo <- .send(bob, untellHow, hi)."""
    town = Town(ann=ann, bob="bdi::accepts(ann, tellHow, _). bdi::accepts(ann, _, _).")
    town.adopt("ann", "teach").adopt("ann", "learn").adopt("ann", "undo")
    assert town["bob"].lines == town["ann"].lines == ["hi"]
    assert not town["bob"].holds(".relevant_plan({ +!greet }, _)")


def test_a_repeated_message_takes_effect_once_even_after_a_restart():
    town = Town(ann="+!go <- .send(bob, signal, hi).", bob='+hi <- .print("hi").')
    town.copies = 3
    town.adopt("ann", "go")
    town["bob"].crash()
    town.write("bob", town.wire[0], sender="ann")
    assert town["bob"].lines == ["hi"] and len(town.wire) == 1


def test_text_and_maps_arrive_as_they_were_sent():
    text = r'["a\"), .stopMAS(\n größe", -1.5]'
    ann = f'!go. +!go <- .map.create(M); .map.put(M, "k", {text}); .send(bob, tell, m(M)).'
    assert Town(ann=ann, bob="")["bob"].values("m(X)") == [{"k": ['a"), .stopMAS(\n größe', -1.5]}]


def test_content_with_no_variable_is_still_searched_for_maps_and_sources():
    town = Town(bob="bdi::accepts(_, _, _).")
    for content in ('m(acl::map([["k", 1]]))', "v(1)[source(self)]", "w(1 + 1)"):
        town.write("bob", {"performative": "inform", "content": content})
    assert town["bob"].values("m(X)") == [{"k": 1}]
    assert town["bob"].holds("v(1) & not v(1)[source(self)] & not w(_)")


def test_a_told_belief_is_refused_if_it_is_too_deep_to_store():
    town = Town(bob="bdi::accepts(_, _, _).")
    for name, depth in (("deep", HEADROOM + 1), ("fits", HEADROOM)):
        content = f"{name}({'f(' * depth}1{')' * depth})"
        town.write("bob", {"performative": "inform", "content": content})
    assert town["bob"].holds("fits(_) & not deep(_)")


@pytest.mark.parametrize("told", ["v(3)", "v(3)[new]", "[w(1), v(3)]"])
def test_nothing_is_believed_of_a_message_that_would_overfill_a_table(told):
    ann = f"!go. +!go <- .send(bob, tell, v(2)); .send(bob, tell, {told})."
    town = Town({"limits": Limits(beliefs_per_percept=2)}, ann=ann, bob="v(1).")
    assert town["bob"].values("v(X)") == [2, 1]
    assert not town["bob"].holds("w(_)")


def test_fipas_other_performatives_and_fields_reach_the_plans():
    town = Town(
        ann='!go. +!go <- .acl.send(bob, request_when, rain, [ontology(sky), reply_with("r")]).',
        bob='+acl::message(S, Act, C, Fields) <- .print(S, " ", Act, " ", C, " ", Fields).',
    )
    assert town.wire[0]["performative"] == "request-when"
    assert town["bob"].lines == ['ann request_when rain [reply_with("r"),ontology("sky")]']


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (".send(nobody, tell, a)", "receiver_not_found"),
        ('.send("a/b", tell, a)', "ia_failed"),
        ('.send(bob, "no such", a)', "not_understood"),
        (".send(bob, tell, a, Answer)", "ia_failed"),
        (".send(bob, tell, a({ .stopMAS }))", "not_understood"),
        (".send(bob, askOne, bdi::connected, Answer)", "refused"),
    ],
)
def test_a_message_that_cannot_be_sent_or_answered_fails_its_step(step, error):
    town = Town(ann=f"!go. +!go <- {step}. -!go[error(E)] <- .print(E).", bob="")
    assert town["ann"].lines == [error]


def test_messages_are_noted_in_the_trace_on_both_sides():
    town = Town(ann="!go. +!go <- .send(bob, tell, v(1)).", bob="")
    for name, peer in (("ann", "bob"), ("bob", "ann")):
        entries = explanations.entries(town[name].rows)
        (message,) = [entry["message"] for entry in entries if "message" in entry]
        assert message == {
            "sent": name == "ann",
            "peer": peer,
            "performative": "tell",
            "content": "v(1)",
            "conversation": None,
        }


def test_an_agent_can_write_to_itself_and_a_reflex_can_send():
    source = "@[reactive] +alarm <- .send(self, tell, seen[1, by(eye)])."
    town = Town(ann=source)
    town["ann"].believe("alarm")
    assert town.settle()["ann"].holds("seen[1, by(eye), source(self)]")
