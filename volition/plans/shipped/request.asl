// FIPA Request, for the side that asks. Every agent answers it without a library.
//
// A goal here fails with error(refused), error(failed) or error(timeout). If it times out or is
// dropped, the other agent is told to cancel.

// Have an agent achieve a goal. Its results come back in the goal's variables.
+!achieve(Agent, Goal) <- !achieve(Agent, Goal, "1m").

@[finally({ !cancel(C, Agent, Ended); .acl.close(C) })]
+!achieve(Agent, Goal, Timeout) <-
    Deadline = .acl.deadline(Timeout);
    .acl.open(Agent, [protocol("fipa-request")], C);
    .acl.say(C, Agent, request, Goal, [reply_by(Deadline)]);
    !outcome(C, Deadline, Act, Content);
    if (Act \== timeout) { Ended = true };
    !finish(Agent, Act, Content, Goal).

// Have any provider of a service achieve a goal: each in turn, while they refuse or fail.
// Silence ends the search, since that provider may be doing the work.
// A goal declared with delegate(Service) comes here when it has no option left.
+!delegate(Service, Goal) <- !delegate(Service, Goal, "1m").

+!delegate(Service, Goal, Timeout) <-
    .df_search(Service, Found);
    .difference(Found, [.my_name], Providers);
    !first(Providers, Goal, Timeout).

+!first([], _, _) <- .fail(error(no_provider), error_msg("no provider achieved the goal")).
+!first([Agent|Others], Goal, Timeout) <-
    !attempt(Agent, Goal, Timeout, Outcome);
    if (Outcome == timeout) { !conclude(Agent, timeout, nothing, Goal) }
    elif (Outcome \== done) { !first(Others, Goal, Timeout) }.

+!attempt(Agent, Goal, Timeout, done) <- !achieve(Agent, Goal, Timeout).
-!attempt(_, _, _, Error)[error(Error)].

// The other protocols end their conversations with these too.

+!outcome(C, Deadline, Act, Content) <-
    .acl.hear(C, Deadline, _, Heard, Said);
    if (Heard == agree) { !outcome(C, Deadline, Act, Content) } else { Act = Heard; Content = Said }.

+!cancel(C, Agent, Ended) : .ground(C) & not .ground(Ended) <- .acl.say(C, Agent, cancel, true).
+!cancel(_, _, _).

// Any inform means that the work is done, for a plain client may word it as it likes.
+!finish(_, inform, done(Goal), Goal).
+!finish(_, inform, Goal, Goal).
+!finish(_, inform, _, _).
+!finish(Agent, Act, Content, Goal) <- !conclude(Agent, Act, Content, Goal).

+!conclude(_, inform, done(Goal), Goal).
+!conclude(Agent, Act, Content, _) : blame(Act, Error) <-
    .concat(Agent, ": ", Act, " ", Content, Text);
    .fail(error(Error), error_msg(Text)).

blame(timeout, timeout).
blame(refuse, refused).
blame(not_understood, refused).
blame(_, failed).
