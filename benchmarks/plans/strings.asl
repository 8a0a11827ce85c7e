// One operation builds a topic from its parts, and searches and measures it.
// Prints the total length of the topics, plus the number that name a kitchen.
size(100000).
room(0, "kitchen"). room(1, "hall"). room(2, "cellar").
!main.
+!main : size(N) <- !topics(N, 0).
+!topics(0, Total) <- .print(Total); .stopMAS.
+!topics(N, Total) : room(N mod 3, Room) <-
    .concat("site/", Room, "/sensor", N mod 100, Topic);
    .upper_case(Topic, Loud);
    .length(Loud, Length);
    if (.substring("KITCHEN", Loud)) { Extra = 1 } else { Extra = 0 };
    !topics(N - 1, Total + Length + Extra).
