// One operation is one auction: ten annotated bids are believed, compared and abolished.
// Prints the sum of the winning prices.
size(15000).
!main.
+!main : size(N) <- !auctions(N, 0).
+!auctions(0, Paid) <- .print(Paid); .stopMAS.
+!auctions(N, Paid) <-
    for (.range(B, 1, 10)) { +bid(N, (N * 31 + B * 17) mod 101)[bidder(B)] };
    .findall(offer(Price, Who), bid(N, Price)[bidder(Who)], Offers);
    .min(Offers, offer(Best, _));
    .abolish(bid(N, _));
    !auctions(N - 1, Paid + Best).
