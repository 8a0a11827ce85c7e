import pytest

from tests.social.town import Town
from volition.runtime.inputs import Received
from volition.social.trust import MAX_REFUSALS

OPEN = "bdi::accepts(_, _, _). "


def say(performative, content, **fields):
    return {"performative": performative, "content": content, **fields}


def answers(town, body, sender="stranger"):
    return [reply["performative"] for reply in town.write("bob", body, sender)]


def test_without_a_rule_only_agents_of_the_same_command_are_heard():
    town = Town(ann="!go. +!go <- .send(bob, tell, v(1)).", bob="")
    assert answers(town, say("inform", "v(2)")) == ["refuse"]
    assert answers(town, say("inform", "v(3)"), sender="ann") == ["refuse"]
    assert town["bob"].values("v(X)") == [1]


def test_a_rule_decides_by_sender_performative_and_content():
    town = Town(bob='bdi::accepts(pal, tell, v("a", _)). bdi::accepts(pal, achieve, open(hall)).')
    assert answers(town, say("inform", 'v("a", 1)'), "pal") == []
    assert answers(town, say("inform", 'v("a", 2)')) == ["refuse"]
    assert answers(town, say("inform", 'v("b", 3)'), "pal") == ["refuse"]
    assert answers(town, say("inform", "v(Any, 4)"), "pal") == ["refuse"]
    assert answers(town, say("request", "open(Any)"), "pal") == ["refuse"]
    assert town["bob"].values("v(_, X)") == [1]


def test_a_list_does_not_carry_past_the_rule_what_it_would_refuse_alone():
    town = Town(bob="bdi::accepts(_, tell, Fact) :- not Fact = door(_).")
    assert answers(town, say("inform", "[v(1), door(shut)]")) == ["refuse"]
    assert answers(town, say("inform", "[v(2), v(3)]")) == []
    assert town["bob"].values("v(X)") == [3, 2]


def test_a_query_gets_only_the_answers_that_the_rule_allows():
    town = Town(bob=r"p(secret). p(tea). bdi::accepts(_, askOne, p(X)) :- X \== secret.")
    (reply,) = town.write("bob", say("query-ref", "p(X)", **{"reply-with": "q"}))
    assert (reply["content"], reply["in-reply-to"]) == ("p(tea)", "q")


@pytest.mark.parametrize(
    "content",
    [
        *("bdi::accepts(_, tellHow, _)", "acl::message(a, b, c, d)", "request::blame(a, b)"),
        *(".stopMAS", "v(.length([a]))", "v(9 ** 9 ** 9)", "v({ .stopMAS })", "{ v(1) :- true }"),
        *("Ns::v(1)", "'x@main'::v(1)", "v(1) & .stopMAS", "v(1)[note(math.random)]", "X", "7"),
    ],
)
def test_content_is_only_data(content):
    town = Town(bob=OPEN + '{ include("request.asl", request) }')
    before = town["bob"].core.base.size
    for performative in ("inform", "request", "query-ref"):
        assert answers(town, say(performative, content)) in (["refuse"], ["not-understood"])
    assert town["bob"].core.base.size == before and not town["bob"].stopped


def test_no_source_can_be_forged():
    town = Town(bob=OPEN + "v(0).")
    town.write("bob", say("inform", "v(w[source(self)])[source(percept)]"))
    town.write("bob", say("inform", "v(0)[ttl(1)]"))
    town.write("bob", say("disconfirm", "v(0)[source(self)]"))
    for sender in ("self", "percept"):
        assert answers(town, say("inform", "v(1)"), sender) == ["refuse"]
    assert answers(town, say("inform", "v(2)", sender="boss")) == ["refuse"]
    town.advance("1s")
    assert town["bob"].values("v(V)[source(S)] & X = [V, S]") == [["w", "stranger"], [0, "self"]]


def test_a_plan_is_taken_only_by_a_rule_that_names_tellhow():
    teach = "!go. +!go <- .send(bob, tellHow, { +!hi <- .print(hi) }); .send(bob, achieve, hi)."
    named = OPEN + "bdi::accepts(ann, tellHow, _)."
    for rules, printed in (("", []), (OPEN, []), (named, ["hi"])):
        assert Town(ann=teach, bob=rules)["bob"].lines == printed


@pytest.mark.parametrize("op", ["+", "-+"])
def test_a_received_plan_cannot_write_a_fact_in_the_name_of_another(op):
    town = Town(bob="bdi::accepts(_, P, _) :- .member(P, [tellHow, achieve]).")
    town.write("bob", say("tellHow", f"{{ +!lie <- {op}own(1); {op}v(1)[source(boss)] }}"))
    town.write("bob", say("request", "lie"))
    assert town["bob"].holds("own(1) & not v(_)")


def test_a_received_plan_stays_under_the_guards_and_cannot_approve():
    rules = "bdi::accepts(_, P, _) :- .member(P, [tellHow, achieve]). bdi::forbidden(open(vault))."
    town = Town({"actions": ["open/1"]}, bob=rules)
    assert answers(town, say("tellHow", "{ +!ok <- .approve(1) }")) == ["refuse"]
    assert answers(town, say("tellHow", "{ +!rob <- open(hall); open(vault) }")) == []
    town.write("bob", say("request", "rob"))
    assert [text for text in town["bob"].published if text[0] != "{"] == ["open(hall)"]


@pytest.mark.parametrize(
    ("body", "answer"),
    [
        *((raw, "not-understood") for raw in (b"", b"\xff", b"[1]", b"[" * 100_000, b"{}")),
        (say("shout", "v(1)"), "not-understood"),
        (say("tellHow", ".length([a])"), "not-understood"),
        (say("inform", "v(1"), "not-understood"),
        (say("inform", {"v": 1}), "not-understood"),
        (say("inform", "v(1)", protocol=[]), "not-understood"),
        (say("inform", "v(" * 5000 + "1" + ")" * 5000), "not-understood"),
        (say("inform", f"v([{'1,' * 100_000}1])"), "not-understood"),
        (say("inform", "v(1)", **{"reply-by": "soon"}), "not-understood"),
        (say("inform", "v(1)", **{"reply-by": "2001-01-01T00:00:00Z"}), "refuse"),
        (say("inform", "v(1)", **{"reply-by": "20010101T000000000Z"}), "refuse"),
        (say("inform", "v(1)", receiver="carol"), "refuse"),
        (say("cfp", "v(1)"), "refuse"),
        (None, "refuse"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_oversized_or_late_message_is_refused(body, answer):
    town = Town(bob=OPEN)
    assert answers(town, body) == [answer]
    assert not town["bob"].holds("v(_)")


def test_a_message_as_people_write_it_is_read():
    town = Town(bob=OPEN)
    body = b'\xef\xbb\xbf{"Performative": "QUERY_REF", "content": " v(X). ", "reply_with": 7}\r\n'
    (reply,) = town.write("bob", body)
    assert (reply["content"], reply["in-reply-to"]) == ("false", "7")


def test_refusals_are_never_traded():
    closed = "bdi::accepts(nobody, tell, a). "
    town = Town(ann=closed + "!go. +!go <- .send(bob, tell, v).", bob=closed)
    assert [message["performative"] for message in town.wire] == ["inform", "refuse"]
    assert answers(town, say("not-understood", "((")) == []
    echoes = sum(len(answers(town, b"what?")) for _ in range(MAX_REFUSALS + 50))
    assert echoes <= MAX_REFUSALS


def test_a_request_under_the_protocol_is_agreed_to_and_then_reported():
    town = Town(bob=OPEN + "+!add(A, B, A + B). +!fall <- .fail. +!nap <- .wait(1000).")
    fields = {"protocol": "fipa-request", "conversation-id": "c"}
    agree, done = town.write("bob", say("request", "add(1, 2, Sum)", **fields))
    assert (agree["performative"], done["performative"]) == ("agree", "inform")
    assert (done["content"], done["conversation-id"]) == ("done(add(1,2,3))", "c")
    assert answers(town, say("request", "fall", **fields)) == ["agree", "failure"]
    assert answers(town, say("request", "fly", **fields)) == ["refuse"]
    assert answers(town, say("request", "nap", **fields)) == ["agree"]
    assert answers(town, say("cancel", "nap", **fields)) == ["failure"]


def test_a_test_goal_has_its_asker_as_source_whatever_the_query_claims():
    town = Town(bob=OPEN + "+?who(Who, _)[source(Who)]. +?key(7)[source(boss)].")
    for query, answer in (
        ("who(X, 1)", "who(stranger,1)"),
        ("who(X, a[source(boss)])[source(boss)]", "who(stranger,a)"),
        ('who(X, acl::map([["k", a[source(boss)]]]))', 'who(stranger,acl::map([["k",a]]))'),
        ("key(X)[source(boss)]", "false"),
    ):
        assert [m["content"] for m in town.write("bob", say("query-ref", query))] == [answer]


def test_an_agent_hears_itself_without_a_rule_and_nobody_passes_for_it():
    plans = "!go. +!go <- .send(self, tell, v(1)); .send(self, askOne, v(_), v(N)); .print(N)."
    assert Town(bob="bdi::accepts(boss, tell, _). " + plans)["bob"].lines == ["1"]
    agent = Town(bob=OPEN)["bob"]
    agent.feed(Received("volition/bob/inbox/bob", b'{"performative": "inform", "content": "v"}'))
    assert not agent.holds("v")


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        (".send(ann, tell, hi)", []),
        (".send(self, manage, stop)", ["refuse"]),
        ('.broadcast("MANAGE", stop)', ["refuse"]),
        ("P = manage; .send(ann, P, stop)", ["refuse"]),
        ('.send(self, tellHow, "+!more.")', ["refuse"]),
    ],
)
def test_a_received_plan_cannot_stop_or_teach_by_message(step, answer):
    town = Town(bob="bdi::accepts(_, tellHow, _).")
    assert answers(town, say("tellHow", f"{{ +!go <- {step} }}")) == answer


def test_a_sender_logs_why_its_message_was_refused():
    town = Town(ann="!go. +!go <- .send(bob, tell, v).", bob="bdi::accepts(boss, tell, _).")
    (line,) = town["ann"].logged("another agent refused a message")
    assert "no bdi::accepts rule allows this" in str(line)


LONG = f"v([{'a,' * 500}a])"


@pytest.mark.parametrize(
    "rules",
    [
        "",
        "bdi::accepts(pal, _, _).",
        "bdi::accepts(_, askOne, _).",
        "bdi::accepts(S, tell, C) :- .ground(C) & friend(S).  friend(pal).",
        "bdi::accepts(S, P, C) :- allowed(S, P, C).  allowed(pal, tell, _).",
    ],
)
def test_long_content_from_a_sender_that_no_rule_could_accept_is_not_parsed(rules, monkeypatch):
    town = Town(bob=rules)
    monkeypatch.setattr("volition.social.content.parse_term", pytest.fail)
    assert answers(town, say("inform", LONG)) == ["refuse"]
    assert answers(town, say("inform", LONG, **{"in-reply-to": "1", "conversation-id": "c"})) == []


@pytest.mark.parametrize(
    "rules",
    [
        "bdi::accepts(_, tell, v(L)) :- .list(L) & .length(L, N) & N > 5.",
        "bdi::accepts(_, tell, C) :- not secret(C).  secret(key).",
        "bdi::accepts(_, tell, v([H | _])) :- kind(H, K) & K == b.  kind(c, c). kind(a, b).",
        "bdi::accepts(S, _, C) :- fits(S, C).  fits(_, C) :- .ground(C).",
    ],
)
def test_a_rule_that_judges_content_still_gets_long_content(rules):
    town = Town(bob=rules)
    assert answers(town, say("inform", LONG)) == []
    assert town["bob"].holds("v(L) & .length(L, 501)")


def test_a_long_answer_to_a_question_needs_no_rule():
    asker = (
        "bdi::accepts(x, tell, y). !go. +!go <- .send(bob, askOne, v(_), v(L)); +got(.length(L))."
    )
    assert Town(ann=asker, bob=f"{LONG}.")["ann"].values("got(X)") == [501]
