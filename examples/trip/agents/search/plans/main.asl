!offer.
+!offer <- .df_register("searches for hotels, sights and restaurants", specialist).

+!work(_, Data, Result) <-
    .map.get(Data, "whole task", Wish);
    .map.get(Data, "earlier results", Earlier);
    .findall(Said, .member(Step, Earlier) & .map.get(Step, "result", Said), Traveller);
    listings(Wish, Found);
    .map.create(Given); .map.put(Given, "listings", Found, "traveller", Traveller);
    !llm::ask("In one sentence, name the listings that suit the traveller.", Given, Result).

bdi::never(searches_for_no_text) :- bdi::last(listings(Wish)) & (not .string(Wish) | Wish == "").
