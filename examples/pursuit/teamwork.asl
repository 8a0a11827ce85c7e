// What any tactic needs: a leader, roles, orders and a shared picture.
// A tactic supplies roles(Tactic, List) and wants(Tactic, Role, Order).

// Roles. The first member by name leads, and deals them out again whenever one is lost.

crew(Names) :- .setof(Name, member(Name), Names).
leads :- .my_name(Me) & crew([Me | _]).

!deal.
-member(_) <- !deal.

@[atomic]
+!deal : leads & crew(Crew) & tactic(Tactic) & roles(Tactic, Roles) <-
    .abolish(dealt(_, _));
    for (.nth(N, Crew, Member) & .nth(N, Roles, Role)) {
        +dealt(Member, Role);
        .send(Member, achieve, take(Role));
    }.
+!deal.

+!take(Role) : role(Role).
+!take(Role) <- -+role(Role); .print("I fly ", Role, ".").

// Orders. At each step, the leader tells a member what it wants of it, if that has changed.

+step(_) : leads <-
    for (dealt(Member, Role)) { !direct(Member, Role) }.

+!direct(Member, Role) : tactic(Tactic) & wants(Tactic, Role, Order) <-
    if (not ordered(Member, Order)) {
        .abolish(ordered(Member, _));
        +ordered(Member, Order);
        .send(Member, achieve, obey(Order));
    }.

+!obey(Order) <- -+order(Order).

// The picture. Whoever has a contact reports it, and a track is trusted for 12 steps.

+contact(Name, X, Y, Heading) : step(Now) & crew(Crew) <-
    .send(Crew, achieve, note(Name, X, Y, Heading, Now)).

@[atomic]
+!note(Name, X, Y, Heading, When) <-
    .abolish(track(Name, _, _, _, _));
    +track(Name, X, Y, Heading, When).

known(Name, X + geo.east(Heading, Flown), Y + geo.south(Heading, Flown), Heading) :-
    track(Name, X, Y, Heading, When) & not gone(Name) &
    step(Now) & Now - When < 12 & Flown = 1.5 * (Now - When).

// What must never be so. `volition verify` searches for a run in which it is.
bdi::never(two_share(Role)) :- dealt(One, Role) & dealt(Other, Role) & One < Other.
bdi::never(leaderless) :- bdi::held(leads & not role(lead), "500ms").
bdi::never(without_orders) :- bdi::held(me(_, _, _) & not order(_), "1s").
bdi::never(chases_a_ghost(Name)) :-
    bdi::held((order(attack(Name)) | order(follow(Name, _, _))) & gone(Name), "1s").
