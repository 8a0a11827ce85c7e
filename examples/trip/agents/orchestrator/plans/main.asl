+!plan_trip(Wish, Itinerary) <-
    .wait(.count(.df_offer(_, _, specialist)) >= 3, "1m");
    !team::orchestrate(Wish, [], Itinerary).

+team::result(Specialist, Step, Result) <- .print(Step, " -> ", Specialist, ": ", Result).

// What must never be so. `volition verify` searches for a story in which it is.
bdi::never(outlasts_the_request) :- bdi::held(.intend(plan_trip(_, _)), "31m").
bdi::never(specialist_missing) :- bdi::held(.count(.df_offer(_, _, specialist)) < 3, "1m").
