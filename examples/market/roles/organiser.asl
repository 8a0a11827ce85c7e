// Runs a market, given seller(Name, Honesty), buyer(Name, Way) and purchases(Count).
!open.
+!open : purchases(Count) <-
    for (seller(Name, Honesty)) {
        .create_agent(Name, "seller.asl");
        .send(Name, askOne, opened(Honesty), _)
    };
    for (buyer(Name, _)) { .create_agent(Name, "buyer.asl") };
    .findall(Name, buyer(Name, reputation), Advisers);
    for (buyer(Name, Way)) { .send(Name, achieve, shop(Way, Count, Advisers)) };
    .wait(.count(report(_, _, _, _)) == .count(buyer(_, _)));
    !compare(reputation);
    !compare(random);
    .stopMAS.

+!compare(Way) : purchases(Count) <-
    .findall(Good, report(_, Way, Good, _), Goods);
    .findall(Cheated, report(_, Way, _, Cheated), Cheats);
    Share = 100 / (Count * .length(Goods));
    .printf("choosing by %s: %.0f%% good goods, %.0f%% bought from the cheat",
            Way, Share * math.sum(Goods), Share * math.sum(Cheats)).

// What must never be so. `volition verify` searches for a story in which it is.
bdi::never(never_closes) :- bdi::held(.intend(open), "1m").
bdi::never(unknown_buyer(Name)) :- report(Name, Way, _, _) & not buyer(Name, Way).
bdi::never(reported_twice(Name)) :- buyer(Name, _) & .count(report(Name, _, _, _)) > 1.
