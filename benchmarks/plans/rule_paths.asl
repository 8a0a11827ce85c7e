// One operation finds every path without a repeat between two of 12 places, and the shortest.
// Prints the sum of the counts of paths and of the least costs.
size(900).
path(To, To, Seen, Seen, 0).
path(From, To, Seen, Path, Cost) :-
    From \== To & road(From, Next, Length) & not .member(Next, Seen) &
    path(Next, To, [Next | Seen], Path, Further) & Cost = Length + Further.
!main.
+!main : size(N) <-
    for (.range(P, 0, 11)) {
        +road(P, (P + 1) mod 12, 2); +road(P, (P + 5) mod 12, 3 + P mod 4)
    };
    !turn(N, 0).
+!turn(0, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Sum) : From = N mod 12 & To = (N + 7) mod 12 <-
    .findall(Cost, path(From, To, [From], _, Cost), Costs);
    .min(Costs, Least);
    !turn(N - 1, Sum + .length(Costs) + Least).
