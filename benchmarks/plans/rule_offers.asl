// One operation picks the best of the annotated offers for an item, by rules that use built-ins.
// Prints the sum of the prices paid.
size(5000).
trusted(S) :- rating(S, R) & R >= 2 & not banned(S).
usable(Item, S, Price) :- offer(Item, P)[seller(S), days(D)] & trusted(S) & D < 6 & Price = P + 2 * D.
contested(Item) :- .count(usable(Item, _, _), N) & N > 1.
best(Item, Price) :- .findall(bid(P, S), usable(Item, S, P), Bids) & .min(Bids, bid(Price, _)).
!main.
+!main : size(N) <-
    for (.range(S, 1, 8)) {
        +rating(S, S mod 5);
        for (.range(I, 0, 9)) { +offer(I, 10 * ((I + 3 * S) mod 11) + S)[seller(S), days((I + S) mod 7)] }
    };
    +banned(3);
    !turn(N, 0).
+!turn(0, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Sum) : Item = N mod 10 & contested(Item) & best(Item, Price) <- !turn(N - 1, Sum + Price).
+!turn(N, Sum) <- !turn(N - 1, Sum).
