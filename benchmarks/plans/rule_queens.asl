// One operation finds all four ways to place six queens, by backtracking.
// Prints how many ways were found in all.
size(300).
pick(X, [X | Rest], Rest).
pick(X, [H | T], [H | Rest]) :- pick(X, T, Rest).
safe(_, [], _).
safe(Q, [Other | Others], D) :- math.abs(Q - Other) \== D & safe(Q, Others, D + 1).
place([], Placed, Placed).
place(Free, Placed, All) :- pick(Q, Free, Left) & safe(Q, Placed, 1) & place(Left, [Q | Placed], All).
!main.
+!main : size(N) <- !turn(N, 0).
+!turn(0, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Sum) <- .count(place([1, 2, 3, 4, 5, 6], [], _), Ways); !turn(N - 1, Sum + Ways).
