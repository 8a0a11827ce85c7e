// One operation sorts 20 jobs by quicksort, and adds up the hours of the first five.
// Prints the sum.
size(3000).
split(_, [], [], []).
split(P, [job(H, J) | T], [job(H, J) | Low], High) :- H <= P & split(P, T, Low, High).
split(P, [job(H, J) | T], Low, [job(H, J) | High]) :- H > P & split(P, T, Low, High).
sorted([], []).
sorted([job(H, J) | T], All) :-
    split(H, T, Low, High) & sorted(Low, Left) & sorted(High, Right) &
    .concat(Left, [job(H, J) | Right], All).
hours(_, 0, 0).
hours([job(H, _) | T], N, Sum) :- N > 0 & hours(T, N - 1, Others) & Sum = H + Others.
!main.
+!main : size(N) <- .findall(job(H, J), .range(J, 1, 20) & H = (J * 7) mod 23, Jobs); !turn(N, Jobs, 0).
+!turn(0, _, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Jobs, Sum) : sorted(Jobs, Queue) & hours(Queue, 5, Hours) <- !turn(N - 1, Jobs, Sum + Hours).
