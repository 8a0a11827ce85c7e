+!plan_trip(Wish, Itinerary) <-
    .wait(.count(.df_offer(_, _, specialist)) >= 3, "1m");
    !team::orchestrate(Wish, [], Itinerary).

+team::result(Specialist, Step, Result) <- .print(Step, " -> ", Specialist, ": ", Result).
