import pytest

from tests.social.town import Town

EVERY_CYCLE = pytest.mark.parametrize("options", [{}, {"crash_every_cycle": True}])
REPORT = " -!go[error(E)] <- .print(E). "


def uses(library):
    return f'{{ include("{library}.asl", {library}) }} '


@pytest.mark.parametrize(
    ("goal", "printed", "said"),
    [
        ("bob, add(1, 2, S)", "3", ["request"]),
        ("bob, fly", "refused", ["request"]),
        ("bob, fall", "failed", ["request"]),
        ("bob, nap", "timeout", ["request", "cancel"]),
        ("mute, nap", "timeout", ["request", "cancel"]),
    ],
)
def test_a_request_ends_in_a_result_or_names_why_not(goal, printed, said):
    town = Town(
        ann=uses("request") + f'!go. +!go <- !request::achieve({goal}, "1s"); .print(S).' + REPORT,
        bob='+!add(A, B, A + B). +!fall <- .fail. +!nap <- .wait("2s"); .print(woke).',
        mute=None,
    ).advance("3s")
    assert (town["ann"].lines, town.acts("ann"), town["bob"].lines) == ([printed], said, [])
    assert not town["ann"].intentions and not town["bob"].intentions


def test_queries_give_one_answer_all_answers_or_the_truth():
    ann = """!go. +!go <-
        !query::one(bob, v(X), "1s"); !query::all(bob, v(_), "1s", All);
        !query::whether(bob, v(9), "1s", Truth); .print(X, All, Truth);
        !query::one(mute, v(_), "1s")."""
    town = Town(ann=uses("query") + ann + REPORT, bob="v(1). v(2).", mute=None).advance("2s")
    assert town["ann"].lines == ["1[v(1),v(2)]false", "timeout"]


@EVERY_CYCLE
def test_a_subscriber_believes_what_the_publisher_does_until_it_cancels(options):
    ann = '!go. +!go <- !subscribe::follow(bob, v(_), "1h"). +!quit <- .drop_intention(go).'
    bob = "v(1). +!set(N) <- -+v(N)."
    town = Town(options, ann=uses("subscribe") + ann, bob=uses("subscribe") + bob)
    assert town["ann"].values("v(X)[source(bob)]") == [1]
    assert town.adopt("bob", "set(2)")["ann"].values("v(X)") == [2]
    assert town.adopt("ann", "quit")["ann"].values("v(X)") == []
    assert not town["bob"].intentions


def test_a_subscription_can_be_refused_and_ends_at_its_deadline():
    ann = uses("subscribe") + '!go. +!go <- !subscribe::follow(bob, v(_), "1s"); .print(over).'
    assert Town(ann=ann + REPORT, bob="v(1).")["ann"].lines == ["refused"]
    town = Town(ann=ann, bob=uses("subscribe") + "v(1).").advance("2s")
    assert town["ann"].lines == ["over"] and not town["bob"].intentions


MANAGER = uses("contract_net") + REPORT
MANAGER += """!go. +!quit <- .drop_intention(go).
    +!go <- !contract_net::award(dig(Depth), [a, b, c], Winner, Price, "1s", "2s");
        .print(Winner, " ", Price, " ", Depth)."""


def bidder(price, work=".wait(500)"):
    return uses("contract_net") + f"bid(dig(_), {price}). +!dig(4) <- {work}; .print(dug)."


@EVERY_CYCLE
def test_a_contract_goes_once_to_the_lowest_bid_despite_silence_and_repeats(options):
    town = Town(options, boss=MANAGER.replace("!go. ", "", 1), a=bidder(7), b=bidder(5), c=None)
    town.copies = 2
    town.adopt("boss", "go").advance("2s")
    assert [town[name].lines for name in ("boss", "a", "b")] == [["b 5 4"], [], ["dug"]]
    assert town.acts("boss").count("accept-proposal") == 1
    assert not any(agent.intentions for agent in town.agents.values())


@pytest.mark.parametrize(
    ("first", "printed"),
    [("", "no_bids"), (bidder(1, ".fail"), "failed"), (bidder(1, '.wait("3s")'), "timeout")],
    ids=["refusal", "failure", "silence"],
)
def test_a_contract_that_comes_to_nothing_says_why(first, printed):
    town = Town(boss=MANAGER, a=first, b="", c=uses("contract_net")).advance("4s")
    assert (town["boss"].lines, town["a"].lines) == ([printed], [])
    assert not any(agent.intentions for agent in town.agents.values())


def test_a_call_for_bids_that_is_dropped_frees_the_bidders():
    town = Town(boss=MANAGER, a=bidder(7), b=bidder(5), c=None).adopt("boss", "quit")
    assert not town["a"].intentions and not town["b"].intentions


@pytest.mark.parametrize(
    ("seller", "printed", "sold"),
    [
        ("terms(_, rug, 100, 50).", "70", ["70"]),
        ("terms(_, rug, 100, 90).", "no_deal", []),
        ("terms(_, lamp, 9, 5).", "refused", []),
        (None, "timeout", []),
    ],
)
@EVERY_CYCLE
def test_bargaining_ends_at_one_price_for_both_or_with_none(options, seller, printed, sold):
    buyer = '!go. +!go <- !bargain::haggle(bob, rug, 30, 80, P, 5, "1s"); .print(P).'
    seller = seller and uses("bargain") + seller + " +bargain::deal(ann, rug, P) <- .print(P)."
    town = Town(options, ann=uses("bargain") + buyer + REPORT, bob=seller).advance("2s")
    assert town["ann"].lines == [printed]
    assert not seller or (town["bob"].lines == sold and not town["bob"].intentions)


@EVERY_CYCLE
def test_a_goal_out_of_reach_is_delegated_before_it_is_given_up(options):
    ann = """bdi::goal(lift(_))[delegate(lifting)]. bdi::goal(carry).
        +!lift(Kg) : Kg < 10 <- .print(own). +!carry <- .fail.
        -!lift(_)[error(E)] <- .print(E)."""
    offer = "!offer. +!offer <- .df_register(lifting). +!carry <- .print(carried). "
    town = Town(
        options,
        ann=uses("request") + ann,
        bob=offer + "+!lift(Kg) : Kg < 50 <- .print(Kg).",
        cy=offer + "+!lift(Kg) : Kg < 100 <- .print(Kg).",
    )
    for goal in ("lift(5)", "lift(20)", "lift(70)", "lift(200)", "carry"):
        town.adopt("ann", goal)
    assert [agent.lines for agent in town.agents.values()] == [["own", "no_option"], ["20"], ["70"]]


def value(agent, of):
    return agent.values(f"reputation::of({of}, fuzzy(L, P, H)) & X = [L, P, H]")[0]


def rate(town, name, partner, outcome, times):
    for _ in range(times):
        town.adopt(name, f"reputation::rate({partner}, {outcome})")


def test_outcomes_move_and_narrow_a_reputation_and_guide_the_choice():
    town = Town(ann=uses("reputation") + "+!go(L) <- !reputation::choose(L, C); .print(C).")
    assert value(town["ann"], "new") == [0, 0.5, 1]
    rate(town, "ann", "good", 1, 6)
    rate(town, "ann", "bad", 0, 6)
    (low, peak, high), (_, poor, _) = value(town["ann"], "good"), value(town["ann"], "bad")
    assert poor < 0.2 and peak > 0.8 and high - low < 0.35
    assert town.adopt("ann", "go([bad, good])").adopt("ann", "go([bad, new])")["ann"].lines == [
        *("good", "new")
    ]


def test_recommendations_count_for_as_much_as_their_adviser_has_been_right():
    source = uses("reputation") + "+!go <- !reputation::consult([pal, liar, mute], shop)."
    town = Town(ann=source, pal=source, liar=source, mute=None)
    rate(town, "pal", "shop", 0, 5)
    rate(town, "liar", "shop", 1, 2)
    low, peak, high = value(town.adopt("ann", "go").advance("3s")["ann"], "shop")
    assert peak < 0.5 and high - low < 0.6
    rate(town, "ann", "shop", 0, 3)
    pal, liar = (town["ann"].values(f"reputation::credit({who}, X)")[0] for who in ("pal", "liar"))
    assert liar < 0.3 < 0.7 < pal


def test_thresholds_adapt_and_the_distrusted_get_no_answer():
    source = uses("reputation") + "+!go <- !reputation::consult([ann], shop)."
    town = Town(ann=source, rogue=source)
    thresholds = "(N = ask | N = answer | N = trust) & reputation::threshold(N, X)"
    before = town["ann"].values(thresholds)
    rate(town, "ann", "rogue", 1, 3)
    rate(town, "ann", "rogue", 0, 12)
    after = town["ann"].values(thresholds)
    assert after[0] != before[0] and after[1] > before[1] and after[2] > before[2]
    assert town.adopt("rogue", "go").acts("ann") == ["refuse"]


def test_delegation_without_its_library_is_a_mistake():
    with pytest.raises(AssertionError, match="delegate needs the library request"):
        Town(ann="bdi::goal(lift)[delegate(lifting)].")


@pytest.mark.parametrize("options", [{}, {"crash_every_cycle": True}])
def test_a_result_comes_back_though_the_work_changes_a_map_that_it_was_given(options):
    ann = """{ include("request.asl", request) } !go.
        +!go <- .map.create(M); !request::achieve(bob, fill(M, X)); .print(X)."""
    bob = '+!fill(M, X) <- .map.put(M, "k", 1); .wait(100); X = 7.'
    assert Town(options, ann=ann, bob=bob).advance("1s")["ann"].lines == ["7"]


@pytest.mark.parametrize(("content", "bound"), [("done(g(3))", "3"), ("g(3)", "3"), ("ok", "free")])
def test_a_plain_clients_inform_ends_a_request_however_it_is_worded(content, bound):
    ann = """{ include("request.asl", request) } !go.
        +!go <- !request::achieve(far, g(X)); ?(.ground(X) | X = free); .print(X)."""
    town = Town(ann=ann, far=None)
    reply = {"performative": "inform", "content": content}
    town.write("ann", reply | {"in-reply-to": town.wire[0]["reply-with"]}, "far")
    assert town["ann"].lines == [bound]
