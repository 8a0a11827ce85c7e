{ include("request.asl", request) }
{ include("reputation.asl", reputation) }

+!shop(Way, Count, Advisers)[source(Market)] <-
    .df_search(goods, Sellers);
    for (.range(N, 1, Count)) {
        !pick(Way, Sellers, Advisers, Seller);
        !request::achieve(Seller, sell(Quality));
        !reputation::rate(Seller, Quality);
        +bought(N, Seller, Quality)
    };
    .send(Market, tell, report(.my_name, Way, .count(bought(_, _, 1)), .count(bought(_, cheat, _)))).

+!pick(reputation, Sellers, Advisers, Seller) <- !reputation::choose(Sellers, Advisers, Seller).
+!pick(random, Sellers, _, Seller) <- .random(Sellers, Seller).

bdi::never(purchase_skipped(N)) :- bought(N, _, _) & N > 1 & not bought(N - 1, _, _).
bdi::never(no_goods(Seller)) :- bought(_, Seller, Quality) & not .member(Quality, [0, 1]).
