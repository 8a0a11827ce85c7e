// FIPA Query, for the side that asks. Every agent answers it without a library.
//
// A goal here fails with error(refused), error(failed) or error(timeout). A question whose goal is
// dropped needs no cancelling: its answer is ignored.

// Bind a query to one agent's first answer, or fail with error(no_answer).
+!one(Agent, Query, Timeout) <-
    !ask(Agent, askOne, Query, Timeout, Answer);
    if (Answer == false) { .fail(error(no_answer), error_msg("the agent does not believe that")) };
    .remove_source_annots(Query) = Answer.

+!all(Agent, Query, Timeout, Answers) <- !ask(Agent, askAll, Query, Timeout, Answers).

// Truth is true or false.
+!whether(Agent, Query, Timeout, Truth) <- !ask(Agent, query_if, Query, Timeout, Truth).

@[finally(.acl.close(C))]
+!ask(Agent, Question, Query, Timeout, Answer) <-
    Deadline = .acl.deadline(Timeout);
    .acl.open(Agent, [protocol("fipa-query")], C);
    .acl.say(C, Agent, Question, Query, [reply_by(Deadline)]);
    !request::outcome(C, Deadline, Act, Content);
    if (Act == inform) { Answer = Content } else { !request::conclude(Agent, Act, Content, _) }.

{ include("request.asl", request) }
