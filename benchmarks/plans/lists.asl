// One operation builds a list of 12 by subgoals, sorts and reverses it, and adds it up.
// Prints the sum of the lists' totals and of their third largest items.
size(15000).
!main.
+!main : size(N) <- !turn(N, 0).
+!turn(0, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Sum) <-
    !build(12, N, Items);
    .sort(Items, Rising);
    .reverse(Rising, Falling);
    .nth(2, Falling, Third);
    !total(Falling, 0, Total);
    !turn(N - 1, Sum + Third + Total).
+!build(0, _, []).
+!build(K, Seed, [X | Rest]) <- X = (Seed * K) mod 23; !build(K - 1, Seed, Rest).
+!total([], Sum, Sum).
+!total([X | Rest], Sum, Total) <- !total(Rest, Sum + X, Total).
