!offer.
+!offer <- .df_register("searches for hotels, sights and restaurants", specialist).

+!work(Task, Data, Result) <-
    .map.get(Data, "whole task", Wish);
    listings(Wish, Found);
    .map.put(Data, "listings", Found);
    !llm::ask(Task, Data, [role("You pick from the listings only, in two sentences.")], Result).
