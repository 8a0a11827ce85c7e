// FIPA Subscribe, for both sides.

// Believe an agent's answers to a query, as they change, for a duration or until this goal is
// dropped. They carry that agent as their source, and go when the goal ends.
// It fails with error(refused), or with error(timeout) if no agreement comes within a minute.
@[finally({ !request::cancel(C, Agent, _); .acl.close(C); !mirror(Agent, Query, []) })]
+!follow(Agent, Query, Duration) <-
    End = .acl.deadline(Duration);
    .acl.open(Agent, [protocol("fipa-subscribe")], C);
    .acl.say(C, Agent, subscribe, Query, [reply_by(End)]);
    .acl.hear(C, math.min(End, .acl.deadline("1m")), _, Act, Content);
    if (Act \== agree) { !request::conclude(Agent, Act, Content, _) };
    !updates(C, Agent, Query, End).

+!updates(C, Agent, Query, End) <-
    .acl.hear(C, End, _, Act, Answers);
    if (Act == inform & .list(Answers)) {
        !mirror(Agent, Query, Answers);
        !updates(C, Agent, Query, End)
    } elif (Act \== timeout) {
        !request::conclude(Agent, Act, Answers, _)
    }.

// Only answers to the query are believed, whatever else the agent sends.
+!mirror(Agent, Query, Answers) <-
    .findall(Query, .member(Query, Answers) & .ground(Query), New);
    .findall(Query, .belief(Query[source(Agent)]), Old);
    for (.member(Gone, .difference(Old, New))) { --default::Gone[source(Agent)] };
    for (.member(Fact, .difference(New, Old))) { ++default::Fact[source(Agent)] }.

// The publisher sends the list of all answers at once, and again whenever it changes.
@[finally(.acl.close(C))]
+acl::message(Agent, subscribe, Query, Fields) : .literal(Query) <-
    ?(.member(reply_by(End), Fields) | End = .acl.deadline("1d"));
    .acl.open(Agent, Fields, C);
    .acl.say(C, Agent, agree, Query);
    !publish(C, Agent, Query, End, none).

+!publish(C, Agent, Query, End, Last) : not .acl.waiting(C) & system.time < End <-
    ?answers(Agent, Query, Answers);
    if (Answers \== Last) { .acl.say(C, Agent, inform, Answers) };
    .wait(.acl.waiting(C) | (::answers(Agent, Query, Now) & Now \== Answers), End - system.time, _);
    !publish(C, Agent, Query, End, Answers).
+!publish(_, _, _, _, _).

answers(Agent, Query, Sorted) :-
    .acl.answers(Agent, subscribe, Query, Found)
    & .setof(Answer, .member(Answer, Found) & .ground(Answer), Sorted).

{ include("request.asl", request) }
