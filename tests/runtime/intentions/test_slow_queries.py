"""A long query runs in turns, with reflexes between them, and gives the answers that it would."""

import pytest

from tests.harness import Agent
from volition.beliefs import background
from volition.plans.parser import parse_term
from volition.runtime import core, inputs, program_loader
from volition.runtime.ports import Limits
from volition.terms.work import METER, STEP

RULES = """
    up(N) :- N > 0 & up(N + 1).
    down(0).
    down(N) :- N > 0 & down(N - 1).
    slow :- down(1500).
    @[reactive] +smoke <- siren.
"""
BUDGET = 20_000


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    for module in (core, program_loader):
        monkeypatch.setattr(module, "PATIENCE", 1000.0 * STEP)
    monkeypatch.setattr(background, "TURN", 200.0 * STEP)


def start(source, **options):
    actions = ["siren", "say/1"]
    return Agent(RULES + source, actions=actions, limits=Limits(query_steps=BUDGET), **options)


def tell(agent, text, holds=True):
    """Feed one input, and leave a long query unfinished."""
    agent.core.feed(inputs.Believe(parse_term(text), holds))
    agent.commit()


def pause_in_query(agent, text="go"):
    tell(agent, text)
    agent.run(4)
    assert agent.core.background.jobs
    return agent


@pytest.mark.parametrize(
    "source",
    [
        "+go <- ?up(1).",
        "+go : up(1) <- true.",
        "+go <- !sub.  +!sub : up(1) <- true.",
        "+go <- +b.  +b : up(1) <- true.",
        "+go <- ?q.  +?q : up(1) <- true.",
        "+go <- if (up(1)) { true }.",
        "+go <- for (up(1)) { true }.",
        "+go <- X = .count(up(1)).",
        "+go <- .findall(1, up(1), _).",
        "+go <- say(1).  bdi::forbidden(say(_)) :- up(1).",
        "+go <- .wait(up(1)).",
        "bdi::wanted(g) :- go.  bdi::achieved(g) :- up(1).  +!g.",
        "@[reactive] +go : false <- true.  +go : up(1) <- true.",
        "bdi::wanted(g) :- go.  +!g : up(1) <- true.",
        "bdi::wanted(g) :- go & up(1).  +!g.",
        "!w.  +!w <- .wait(go & up(1)).",
        "+go <- ?loud(1).  loud(N) :- .print(N) & loud(N + 1).",
        "+go <- ?grow([1]).  grow(L) :- .concat(L, L, M) & grow(M).",
        "+go : .set.create(S) & add(S, 1) <- true.  add(S, N) :- .set.add(S, N) & add(S, N + 1).",
        "+go <- .findall(N, .range(N, 1, 4000), L); while (true) { .sort(L, _) }.",
    ],
)
def test_a_reflex_answers_while_an_endless_query_is_under_way(source):
    agent = start(source)
    before = METER.total
    tell(agent, "go")
    agent.run(2)
    tell(agent, "smoke")
    assert agent.published == ["siren"]
    assert agent.core.busy
    assert METER.total - before < BUDGET * STEP * 0.75


def test_an_endless_query_still_fails_at_its_limit():
    agent = start("+go <- !g.  +!g <- ?up(1).  -!g[error(E)] <- say(E).")
    assert pause_in_query(agent).run().published == ["say(limit_exceeded)"]


@pytest.mark.parametrize(
    "plan",
    [
        "+go <- ?(p(A) & slow & p(B) & N = .count(p(_))); say([A, B, N]).",
        "+go : p(A) & slow & p(B) & not p(7) & N = .count(p(_)) <- say([A, B, N]).",
    ],
)
def test_a_paused_query_sees_the_beliefs_that_it_began_with(plan):
    agent = pause_in_query(start(f"p(1). p(2). {plan}"))
    tell(agent, "p(1)", holds=False)
    tell(agent, "p(7)")
    tell(agent, "p(8)")
    assert agent.run().published == ["say([1,1,2])"]
    assert agent.values("p(X)") == [8, 7, 2]


def test_other_plans_wait_for_a_paused_query_and_keep_their_order():
    agent = pause_in_query(start("+go : slow <- say(first).  +next <- say(second)."))
    tell(agent, "next")
    tell(agent, "smoke")
    assert agent.run().published == ["siren", "say(first)", "say(second)"]


def test_what_a_paused_query_prints_appears_once_and_when_it_ends():
    agent = pause_in_query(start("+go <- ?(.print(a)); ?(.print(b) & slow & .print(c))."))
    assert agent.lines == ["a"]
    assert agent.run().lines == ["a", "b", "c"]


@pytest.mark.parametrize("turns", range(0, 24, 4))
@pytest.mark.parametrize(
    "plan",
    [
        "+go <- say(a); !pick(X); say(X).  +!pick(X) <- ?(p(X) & slow & X > 1).",
        "+go <- say(a); !pick(X); say(X).  +!pick(X) : p(X) & slow & X > 1 <- true.",
        "+go <- say(a); +b.  +b : p(X) & slow & X > 1 <- say(X).",
        "+go <- say(a); !!pick(_).  +!pick(X) : p(X) & slow & X > 1 <- say(X).",
    ],
)
def test_after_a_kill_a_paused_query_is_asked_again_from_its_start(plan, turns):
    agent = pause_in_query(start(f"p(1). p(2). {plan}")).run(turns)
    assert agent.crash().published == ["say(a)", "say(2)"]


@pytest.mark.parametrize(
    ("change", "count"),
    [(".assertz(n(math.random))", ".count(n(_))"), (".queue.add(Q, 1)", ".length(Q)")],
)
def test_a_query_that_has_changed_the_agent_is_not_taken_again(change, count):
    agent = start(f"+go <- .queue.create(Q); ?({change} & slow); say({count}).")
    assert agent.believe("go").published == ["say(1)"]


@pytest.mark.parametrize("plan", ["+!g <- ?slow; say(late).", "+!g : slow <- say(late)."])
def test_a_reflex_can_drop_the_goal_whose_query_is_paused(plan):
    agent = start(f"+go <- !!g.  @[reactive] +stop <- .drop_desire(g).  {plan}")
    tell(pause_in_query(agent), "stop")
    assert agent.run().published == []
    assert not agent.intentions


def test_a_plan_whose_during_breaks_in_a_pause_does_not_go_on():
    plan = "ok.  @[during(ok), finally({ say(off) })] +go <- ?slow; say(on)."
    agent = pause_in_query(start(plan))
    tell(agent, "ok", holds=False)
    assert agent.run().published == ["say(off)"]


def test_a_slow_guard_judges_the_beliefs_of_the_moment_that_the_action_leaves():
    agent = pause_in_query(start("+go <- say(1).  bdi::forbidden(say(_)) :- slow & locked."))
    tell(agent, "locked")
    assert agent.run().published == []
    assert agent.logged("forbidden")


def test_a_choice_that_is_paused_over_an_edit_takes_the_new_plan():
    agent = pause_in_query(start("+go : slow <- say(old)."))
    assert agent.reload(f"{RULES} +go : slow <- say(new).").published == ["say(new)"]


@pytest.mark.parametrize("turns", range(0, 30, 5))
@pytest.mark.parametrize(
    "body", ["on & p(X) & not q(X) & down(40)", "on & p(X) & .count(slow & q(X)) == 0"]
)
def test_a_slow_condition_catches_up_with_what_changed_during_its_update(body, turns):
    facts = " ".join(f"p({n})." for n in range(3 if "count" in body else 30))
    agent = start(f"{facts} q(0). q(1).")
    answers, notices = set(), []

    def notify(gained, lost):
        notices.append(gained)
        answers.update(gained)
        answers.difference_update(lost)

    template, formula = parse_term(f"f(X, ({body}))").args
    watch = agent.core.watcher.watch(formula, notify, template)
    pause_in_query(agent, "on").run(turns)
    assert set(watch.proofs) == answers
    tell(agent, "q(0)", holds=False)
    tell(agent, "q(2)")
    tell(agent, "p(99)")
    agent.run()
    assert answers == set(watch.proofs) == set(agent.values(body))
    assert not any(1 in gained for gained in notices)


def test_a_desire_is_not_adopted_before_its_slow_achieved_rule_has_answered():
    agent = start("bdi::wanted(g) :- go.  bdi::achieved(g) :- slow.  +!g <- say(1).")
    assert not pause_in_query(agent).run().published
    assert not agent.logged("goal adopted")


def test_a_long_scan_of_beliefs_ends_its_slice(monkeypatch):
    monkeypatch.setattr("volition.runtime.interpreter.SLICE_WORK", 1000)
    facts = " ".join(f"p({n})." for n in range(500))
    agent = start(
        f"{facts} n(0). +go <- while (true) {{ if (p(X) & X < 0) {{ true }}; ?n(N); -+n(N + 1) }}."
    )
    agent.core.apply_input(inputs.Believe(parse_term("go")))
    assert 0 < agent.run(2).values("n(X)")[0] <= 4


def test_with_no_reflex_to_serve_messages_wait_for_a_paused_query():
    source = "down(0). down(N) :- N > 0 & down(N - 1).  +go <- ?down(1500)."
    agent = pause_in_query(Agent(source, has_broker=True).connect())
    assert agent.core.saturated
    assert not agent.run().core.saturated


@pytest.mark.parametrize(
    "plan",
    [
        "+go : not fire & slow <- say(on).",
        "+go : slow & not fire <- say(on).",
        "+go : p(X) & not fire & slow <- say(on).",
        "+go <- if (not fire & slow) { say(on) }.",
        "+go <- !heat.  +!heat : not fire & slow <- say(on).  +!heat.",
        "bdi::wanted(heat) :- go.  +!heat : not fire & slow <- say(on).",
    ],
)
def test_a_plan_does_not_undo_a_reflex_on_beliefs_from_before_it(plan):
    agent = pause_in_query(start(f"p(1).  @[reactive] +fire <- say(off).  {plan}"))
    tell(agent, "p(2)")
    tell(agent, "fire")
    assert agent.run().published == ["say(off)"]


@pytest.mark.parametrize(
    ("change", "left"), [(".abolish(p(_))", "[]"), ("-+p(2)", "[2]"), ("+p(2)", "[2,1]")]
)
def test_a_paused_query_starts_again_when_a_reflex_changes_what_it_read(change, left):
    query = "+go <- ?(.findall(X, p(X), L) & slow); say(L)."
    agent = pause_in_query(start(f"p(1).  {query}  @[reactive] +reset <- {change}."))
    tell(agent, "reset")
    assert agent.run().published == [f"say({left})"]


def test_a_query_ends_although_reflexes_keep_changing_what_it_reads():
    agent = start("p(0).  @[reactive] +p(_) <- true.  +go : p(_) & slow <- .print(done).")
    pause_in_query(agent)
    for n in range(1, 400):
        tell(agent, f"p({n})")
        agent.run(1)
    assert agent.lines == ["done"]


def test_a_query_that_starts_again_prints_once_and_binds_anew():
    plan = "+go <- !get(X); say(X).  +!get(X) <- ?(.print(a) & p(X) & slow)."
    agent = pause_in_query(start(f"p(1).  @[reactive] +p(_) <- true.  {plan}"))
    tell(agent, "p(2)")
    assert (agent.run().published, agent.lines) == (["say(2)"], ["a"])


def longest_cycle(agent):
    """The most steps' worth of work that one cycle does, while another belief keeps changing."""
    longest = 0
    while agent.core.busy:
        agent.core.apply_input(inputs.Believe(parse_term(f"other({METER.total})")))
        before = METER.total
        agent.core.step()
        longest = max(longest, METER.total - before)
    agent.commit()
    return longest / STEP


@pytest.mark.parametrize(
    "source",
    [
        "+go <- !g.  +!g <- .fail.  -!g : slow <- say(1).",
        "+go <- !g.  -!g : slow <- say(1).",
        "+go <- !g.  +!g : slow <- say(1).  ^!g[state(S)] <- true.",
        "@[during(slow)] +go <- say(1).",
        "+go <- .wait(slow & never, 0, _); say(1).",
        "!w.  +!w <- .wait(go & slow); say(1).",
        "+go <- say(1).  bdi::forbidden(say(_)) :- not unrelated(0) & slow & locked.",
        "+go <- say(1).  bdi::approval(say(_)) :- slow & locked.",
    ],
)
def test_no_cycle_holds_the_whole_of_a_long_query(source):
    agent = start(source)
    agent.core.apply_input(inputs.Believe(parse_term("go")))
    assert longest_cycle(agent) < 2500
    assert agent.published == ["say(1)"]


LISTS = f"a({list(range(1000))}). b({list(range(1000))}). "
ROWS = "".join(f"n({n}). " for n in reversed(range(100)))


@pytest.mark.parametrize(
    "plan",
    [
        "+go : a(L) & n(N) & L + L \\== [] & N == 0 <- say(0).",
        "+go <- if (a(L) & n(N) & M = L + [N] & N == 0) { say(0) }.",
        "+go : a(L) & b(M) & n(N) & L <= M & N == 0 <- say(0).",
        "+go : .range(N, 300, 0, -1) & X = 7**4000 & N == 0 <- say(N).",
    ],
)
def test_a_compiled_search_pauses_for_its_work_on_large_terms(plan):
    agent = start(LISTS + ROWS + plan)
    agent.core.apply_input(inputs.Believe(parse_term("go")))
    assert longest_cycle(agent) < 2500
    assert agent.published == ["say(0)"]


def test_a_compiled_search_has_the_same_budget_of_work_as_any_query():
    plans = "+go <- !g.  +!g <- ?a(L); if (n(_) & n(_) & L + L == []) { true }."
    agent = start(LISTS + ROWS + plans + " -!g[error(E)] <- say(E).")
    assert pause_in_query(agent).run().published == ["say(limit_exceeded)"]


@pytest.mark.parametrize("turns", range(0, 30, 3))
@pytest.mark.parametrize(
    ("context", "said"), [("slow", "say([inner,2])"), ("slow & false", "say([outer,ia_failed])")]
)
def test_a_slow_failure_plan_answers_as_a_quick_one_does_even_over_a_kill(context, said, turns):
    agent = start(f"""
        +go <- !outer.  +!outer <- !g(_).  +!g(1) <- .fail.
        -!g(X) : X = 2 & {context} <- say([inner, X]).
        -!outer[error(E)] <- say([outer, E]).
        ^!g(_)[state(failed)] <- .print(failed).""")
    tell(agent, "go")
    assert agent.run(turns).crash().published == [said]
    assert agent.lines == ["failed"]
    assert not agent.intentions


def test_a_slow_during_that_broke_before_it_was_first_known_fails_the_plan():
    agent = start("ok.  @[during(slow & ok)] +go <- .wait(10); say(on).")
    tell(agent, "go")
    while not agent.core.watcher.is_behind:
        agent.run(1)
    tell(agent, "ok", holds=False)
    assert not agent.advance(100).published
    assert agent.logged("stopped holding")


@pytest.mark.parametrize(
    "source",
    [
        "!w.  +!w <- .wait(go & slow, 1000).  -!w <- say(late).",
        "bdi::watch(late).  late :- bdi::held(not (go & slow), 1000).  +late <- say(late).",
        "bdi::goal(g)[deadline(1000)].  bdi::achieved(g) :- go & slow.  !g."
        "+!g <- .wait(5000).  -!g <- say(late).",
    ],
)
def test_time_does_not_run_out_on_a_condition_that_is_still_being_evaluated(source):
    agent = pause_in_query(start(source).advance(990))
    agent._set_clock(1100)
    assert not agent.run().advance(200).published


def test_a_guard_never_reads_a_clock_of_held_that_is_behind():
    agent = start("""
        safe :- bdi::held(not (go & slow), 0).
        bdi::forbidden(siren) :- not safe.""")
    tell(agent, "go")
    tell(agent, "smoke")
    assert not agent.run().published
