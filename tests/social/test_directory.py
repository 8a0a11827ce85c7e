from tests.social.town import Town
from volition.runtime.effects import Leave
from volition.runtime.inputs import Received


def offering(*services):
    return "!offer. +!offer <- " + "; ".join(f".df_register({s})" for s in services) + ". "


def test_services_are_found_by_name_type_or_pattern_and_matched_by_capability():
    town = Town(
        ann="",
        bob=offering('"tea", drink', "translate(en, fr)"),
        cy=offering("tea", "translate(de, fr)", "bake") + "+!quit <- .df_deregister(tea).",
    )
    found = town["ann"].values
    assert found(".df_search(tea, X)") == [["bob", "cy"]]
    assert found(".df_search(tea, drink, X)") == [["bob"]]
    assert found(".df_search(translate(de, _), X)") == [["cy"]]
    assert found(".df_match([tea, bake, fly], X)") == [["match(cy,[tea,bake])", "match(bob,[tea])"]]
    town["cy"].crash()
    assert town.adopt("cy", "quit")["ann"].values(".df_search(tea, X) | .df_search(bake, X)") == [
        *(["bob"], ["cy"])
    ]


def test_a_subscriber_hears_of_providers_as_they_come_and_die():
    ann = """!go. +!go <- .df_subscribe(tea).
        +provider(A, S) <- .print(A, " offers ", S). -provider(A, _) <- .print(A, " left")."""
    agent = Town(ann=ann)["ann"]
    for kind, payload in [
        ("card", b'{"services": 7}'),
        ("card", b'{"services": ["tea"]}'),
        ("status", b"online"),
        ("status", b"offline"),
    ]:
        agent.feed(Received(f"volition/far/{kind}", payload))
    assert agent.lines == ["far offers tea", "far left"]
    assert agent.values(".df_search(tea, X) | .agent_state(far, X)") == [[], "offline"]


def test_a_suspended_agents_messages_wait_through_a_restart_and_its_offers_are_hidden():
    ann = """+!pause <- .suspend_agent(bob); .send(bob, signal, n(1)); .send(bob, signal, n(2)).
        +!go <- .resume_agent(bob)."""
    town = Town(ann=ann, bob=offering("tea") + "+n(N) <- .print(N).").adopt("ann", "pause")
    assert town["ann"].values(".df_search(tea, X) | .agent_state(bob, X)") == [[], "suspended"]
    assert town["bob"].crash().lines == []
    assert town.adopt("ann", "go")["bob"].lines == ["1", "2"]


def test_a_stranger_can_stop_an_agent_only_by_a_rule_that_names_manage():
    for rule, stopped in (("_", False), ("manage", True)):
        town = Town(bob=f"bdi::accepts(_, {rule}, _).")
        town.write("bob", {"performative": "manage", "content": "stop"})
        assert (Leave() in town["bob"].effects) == stopped


def test_a_desire_can_depend_on_the_directory_through_a_restart():
    ann = 'bdi::wanted(greet(A)) :- .df_offer(A, tea). +!greet(A) <- .print("hello ", A).'
    town = Town(ann=ann, bob="+!open <- .df_register(tea).")
    town["ann"].crash()
    assert town.adopt("bob", "open")["ann"].lines == ["hello bob"]
    assert not town["ann"].logged("cannot be evaluated")


def test_a_provider_is_believed_under_the_name_that_was_subscribed_to():
    ann = """!go. +!go <- .df_subscribe("initiator"); .df_subscribe(tea); .df_subscribe(say(_))."""
    town = Town(ann=ann, bob=offering("initiator", '"tea"', "say(hi)"))
    assert town["ann"].holds('provider(bob, "initiator") & provider(bob, tea)')
    assert town["ann"].values("provider(bob, say(X))") == ["hi"]
