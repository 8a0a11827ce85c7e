// One operation is one order, whose events take stock and sometimes have it refilled.
// Prints the number of refills.
size(60000).
stock(0, 20). stock(1, 20). stock(2, 20). stock(3, 20). stock(4, 20).
refills(0).
!main.
+!main : size(N) <-
    for (.range(Id, 1, N)) { +order(Id, Id mod 5, Id mod 3 + 1) };
    ?refills(Count); .print(Count); .stopMAS.
+order(Id, Item, Amount) : stock(Item, Left) <-
    -stock(Item, Left); +stock(Item, Left - Amount); -order(Id, _, _).
+stock(Item, Left) : Left < 5 <-
    -stock(Item, Left); +stock(Item, Left + 15); ?refills(Count); -+refills(Count + 1).
