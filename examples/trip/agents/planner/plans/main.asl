!offer.
+!offer <- .df_register("arranges what was found into a plan for each day", specialist).

+!work(Task, Data, Result) <-
    !llm::ask(Task, Data, [role("You write a short plan from the earlier results.")], Result).
