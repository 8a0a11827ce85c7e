// FIPA Contract Net, for both sides.
//
// A bidder writes a rule bid(Task, Price), and a plan for the goal Task. With no bid it refuses.

// Call for bids, award the task to the lowest, and wait until it is done. The task's results come
// back in its variables. It fails with error(no_bids), or as request::achieve does.
+!award(Task, Bidders, Winner, Price) <- !award(Task, Bidders, Winner, Price, "5s", "1m").

// The task is awarded once at most: a winner that falls silent may be doing the work.
@[finally({ !call_off(C, Bidders, Awarded, Ended); .acl.close(C) })]
+!award(Task, Bidders, Winner, Price, BiddingTime, WorkingTime) <-
    Closing = .acl.deadline(BiddingTime);
    .acl.open(Bidders, [protocol("fipa-contract-net")], C);
    .acl.say(C, Bidders, cfp, Task, [reply_by(Closing)]);
    !collect(C, Closing, Bidders, Bids, Silent);
    if (Bids == []) { .fail(error(no_bids), error_msg("nobody made a bid")) };
    !choose(Task, Bids, bid(Price, Winner));
    .findall(Loser, .member(bid(_, Loser), Bids) & Loser \== Winner, Losers);
    .acl.say(C, Losers + Silent, reject_proposal, Task);
    Awarded = Winner;
    .acl.say(C, Winner, accept_proposal, Price);
    !result(C, .acl.deadline(WorkingTime), Winner, Act, Content);
    if (Act \== timeout) { Ended = true };
    !request::finish(Winner, Act, Content, Task).

+!collect(_, _, [], [], []).
+!collect(C, Closing, Awaited, Bids, Silent) <-
    .acl.hear(C, Closing, Bidder, Act, Price);
    if (Act == timeout) { Bids = []; Silent = Awaited }
    else {
        !collect(C, Closing, .difference(Awaited, [Bidder]), Later, Silent);
        if (Act == propose & .member(Bidder, Awaited) & .ground(Price)) {
            Bids = [bid(Price, Bidder)|Later]
        } else { Bids = Later }
    }.

// To choose by more than the price, write your own plan for this goal.
+!choose(_, Bids, Best) <- .min(Bids, Best).

+!result(C, Deadline, Winner, Act, Content) <-
    .acl.hear(C, Deadline, Sender, Heard, Said);
    if (Heard == timeout | Sender == Winner & Heard \== agree) { Act = Heard; Content = Said }
    else { !result(C, Deadline, Winner, Act, Content) }.

+!call_off(C, _, Awarded, Ended) : .ground(Awarded) <- !request::cancel(C, Awarded, Ended).
+!call_off(C, Bidders, _, Ended) <- !request::cancel(C, Bidders, Ended).

// A bid stands for a day, so that it outlasts a manager's restart.
@[finally(.acl.close(C))]
+acl::message(Manager, cfp, Task, Fields) : default::bid(Task, Price) <-
    .acl.open(Manager, Fields, C);
    .acl.say(C, Manager, propose, Price);
    .acl.hear(C, .acl.deadline("1d"), _, Act, _);
    if (Act == accept_proposal) { !work(C, Manager, Task, Price) }.

// The task runs with the annotations source(Manager) and price(Price), until done or cancelled.
@[during(not .acl.waiting(C))]
+!work(C, Manager, Task, Price) <-
    !default::Task[source(Manager), price(Price)];
    .acl.say(C, Manager, inform, done(Task)).
-!work(C, Manager, _, _)[error_msg(Text)] <- .acl.say(C, Manager, failure, reason(Text)).

{ include("request.asl", request) }
