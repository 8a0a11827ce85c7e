// One operation counts one person's cousins and descendants in a family of 121, by joins.
// Prints the sum of the counts.
size(2000).
sibling(X, Y) :- parent(P, X) & parent(P, Y) & X \== Y.
cousin(X, Y) :- parent(P, X) & sibling(P, Q) & parent(Q, Y).
ancestor(X, Y) :- parent(X, Y).
ancestor(X, Y) :- parent(X, Z) & ancestor(Z, Y).
childless(X) :- not parent(X, _).
!main.
+!main : size(N) <- for (.range(C, 1, 120)) { +parent((C - 1) div 3, C) }; !turn(N, 0).
+!turn(0, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Sum) : Who = N mod 40 <-
    .setof(C, cousin(Who, C), Cousins);
    .count(ancestor(Who, D) & childless(D), Youngest);
    !turn(N - 1, Sum + .length(Cousins) + Youngest).
