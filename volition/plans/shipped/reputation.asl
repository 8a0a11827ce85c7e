// Reputation as a fuzzy value: a triangle fuzzy(Low, Peak, High) within 0 and 1, whose width is the
// uncertainty. A stranger is fuzzy(0, 0.5, 1). Evidence narrows it, and old evidence fades.

// Evidence is weight for and against: own(Agent, Good, Bad) from outcomes, advice(Agent, Good, Bad)
// for how well its recommendations turned out, and heard(Agent, Adviser, Good, Bad).
of(Agent, fuzzy(Low, Peak, High)) :-
    evidence(Agent, Good, Bad) & Total = Good + Bad + 2
    & Low = Good / Total & Peak = (Good + 1) / Total & High = (Good + 2) / Total.

evidence(Agent, OwnGood + math.sum(Goods), OwnBad + math.sum(Bads)) :-
    experience(Agent, OwnGood, OwnBad)
    & .findall(G * Weight, ::hearsay(Agent, G, _, Weight), Goods)
    & .findall(B * Weight, ::hearsay(Agent, _, B, Weight), Bads).

experience(Agent, Good, Bad) :- own(Agent, Good, Bad).
experience(Agent, 0, 0) :- not own(Agent, _, _).

// A recommendation counts for as much as its adviser is believed, and for at most three outcomes.
hearsay(Agent, Good, Bad, Weight) :-
    heard(Agent, Adviser, Good, Bad) & credit(Adviser, Credit)
    & Weight = Credit * math.min(1, 3 / (Good + Bad)).

credit(Adviser, (Good + 1) / (Good + Bad + 2)) :- advice(Adviser, Good, Bad).
credit(Adviser, 0.5) :- not advice(Adviser, _, _).

// ask: how wide a value must be before others are asked. answer: the peak that an asker needs to be
// answered. trust: the peak that a partner needs to be chosen while another has it.
threshold(Name, Value) :- adapted(Name, Value).
threshold(Name, Value) :- usual(Name, Value, _, _) & not adapted(Name, _).

// Where each starts, and the least and the most that it can come to.
usual(ask, 0.5, 0.2, 0.9).
usual(answer, 0.3, 0.1, 0.45).
usual(trust, 0.4, 0.2, 0.7).

// Rate an outcome, from 0 for the worst to 1 for the best.
@[atomic]
+!rate(Agent, Outcome) : .number(Outcome) & Outcome >= 0 & Outcome <= 1 <-
    ?of(Agent, fuzzy(_, Expected, _));
    ?experience(Agent, Good, Bad);
    .abolish(::own(Agent, _, _));
    +own(Agent, 0.9 * Good + Outcome, 0.9 * Bad + 1 - Outcome);
    for (heard(Agent, Adviser, G, B)) { !judge(Adviser, 1 - math.abs(Outcome - G / (G + B))) };
    // A surprise makes it ask sooner. Being let down makes it warier of partners and askers.
    !adapt(ask, 1 - 2 * math.abs(Outcome - Expected));
    !adapt(trust, 1 - Outcome);
    !adapt(answer, 1 - Outcome).

+!judge(Adviser, Right) : advice(Adviser, Good, Bad) | Good = 0 & Bad = 0 <-
    .abolish(::advice(Adviser, _, _));
    +advice(Adviser, 0.9 * Good + Right, 0.9 * Bad + 1 - Right).

// Move a threshold a tenth of the way to a place in its range, which is given from 0 to 1.
+!adapt(Name, Place) : threshold(Name, Old) & usual(Name, _, Least, Most) <-
    .abolish(::adapted(Name, _));
    +adapted(Name, 0.9 * Old + 0.1 * (Least + math.max(0, Place) * (Most - Least))).

// Choose a partner, after asking the advisers about those that are too uncertain.
+!choose(Candidates, Advisers, Chosen) <-
    ?threshold(ask, Widest);
    for (.member(Agent, Candidates) & of(Agent, fuzzy(Low, _, High)) & High - Low > Widest) {
        !consult(Advisers, Agent)
    };
    !choose(Candidates, Chosen).

// The trusted come first. Among them the highest upper end wins, so a stranger gets a chance.
+!choose(Candidates, Chosen) <-
    .findall(Rank, .member(Agent, Candidates) & ::rank(Agent, Rank), Ranks);
    .max(Ranks, [_, _, _, Chosen]).

rank(Agent, [Trusted, High, Chance, Agent]) :-
    of(Agent, fuzzy(_, Peak, High)) & threshold(trust, Least)
    & (Peak >= Least & Trusted = 1 | Peak < Least & Trusted = 0) & .random(Chance).

// Ask for opinions of an agent. Advisers that refuse or stay silent for two seconds are left out.
@[finally(.acl.close(C))]
+!consult(Advisers, Agent) <-
    .difference(Advisers, [Agent, .my_name], Asked);
    Deadline = .acl.deadline("2s");
    .acl.open(Asked, [protocol("reputation")], C);
    .acl.say(C, Asked, query_ref, opinion(Agent), [reply_by(Deadline)]);
    for (.member(_, Asked)) {
        .acl.hear(C, Deadline, Adviser, _, Content);
        if (Content = opinion(Agent, Good, Bad) & weight(Good) & weight(Bad) & Good + Bad > 0.01) {
            .abolish(::heard(Agent, Adviser, _, _));
            +heard(Agent, Adviser, Good, Bad)
        }
    }.

weight(W) :- .number(W) & W >= 0 & W < 1e6.

// Only own experience is passed on, so that no rumour is counted twice.
@[finally(.acl.close(C))]
+acl::message(Asker, query_ref, opinion(Agent), Fields)
    : .member(protocol("reputation"), Fields) & .ground(Agent)
    <-  .acl.open(Asker, Fields, C);
        if (of(Asker, fuzzy(_, Peak, _)) & threshold(answer, Least) & Peak >= Least) {
            ?experience(Agent, Good, Bad);
            .acl.say(C, Asker, inform, opinion(Agent, Good, Bad))
        } else {
            .acl.say(C, Asker, refuse, reason("not trusted"))
        }.
