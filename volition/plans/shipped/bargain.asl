// Bargaining by alternating offers, for both sides.
//
// Each side has a range for the price: the one it opens with, and the worst it would take. It
// concedes in equal steps over its rounds, and accepts an offer that is as good as its own next.
//
// The side that is approached writes a rule terms(Agent, Item, Opening, Limit), and gets the event
// +bargain::deal(Agent, Item, Price). With no terms it refuses.

// It fails with error(no_deal), error(refused) or error(timeout).
+!haggle(Agent, Item, Opening, Limit, Price) <- !haggle(Agent, Item, Opening, Limit, Price, 5, "30s").

@[finally({ !request::cancel(C, Agent, Ended); .acl.close(C) })]
+!haggle(Agent, Item, Opening, Limit, Price, Rounds, Patience) <-
    .acl.open(Agent, [protocol("alternating-offers")], C);
    !offer(stance(C, Agent, Item, Opening, Limit, Rounds, Patience), 0, Price);
    Ended = true.

@[finally(.acl.close(C))]
+acl::message(Agent, propose, offer(Item, Offered), Fields)
    : .member(protocol("alternating-offers"), Fields) & default::terms(Agent, Item, Opening, Limit)
    <-  .acl.open(Agent, Fields, C);
        !approached(stance(C, Agent, Item, Opening, Limit, 5, "1h"), Offered).

+!approached(Stance, Offered) : Stance = stance(_, Agent, Item, _, _, _, _) <-
    !answer(Stance, 0, propose, offer(Item, Offered), Price);
    .signal({ +bargain::deal(Agent, Item, Price) }).
-!approached(_, _).

+!offer(Stance, Round, Price) : Stance = stance(C, Agent, Item, _, _, _, Patience) <-
    ?asking(Stance, Round, Own);
    Deadline = .acl.deadline(Patience);
    .acl.say(C, Agent, propose, offer(Item, Own), [reply_by(Deadline)]);
    .acl.hear(C, Deadline, _, Act, Content);
    if (Act == accept_proposal) { Price = Own; .acl.say(C, Agent, inform, done(offer(Item, Own))) }
    else { !answer(Stance, Round + 1, Act, Content, Price) }.

// A deal stands once the side whose offer was accepted confirms it, for it may have left by then.
+!answer(Stance, Round, propose, offer(Item, Price), Price)
    : Stance = stance(C, Agent, Item, _, _, _, Patience) & acceptable(Stance, Round, Price)
    <-  .acl.say(C, Agent, accept_proposal, offer(Item, Price));
        .acl.hear(C, .acl.deadline(Patience), _, Act, Content);
        !request::conclude(Agent, Act, Content, _).
+!answer(Stance, Round, propose, _, Price)
    : Stance = stance(_, _, _, _, _, Rounds, _) & Round <= Rounds
    <-  !offer(Stance, Round, Price).
+!answer(stance(C, Agent, Item, _, _, _, _), _, Act, _, _) : Act = propose | Act = reject_proposal <-
    if (Act == propose) { .acl.say(C, Agent, reject_proposal, Item) };
    .fail(error(no_deal), error_msg("the two sides' limits did not meet")).
+!answer(stance(_, Agent, _, _, _, _, _), _, Act, Content, _) <-
    !request::conclude(Agent, Act, [Content], _).

asking(stance(_, _, _, Opening, Limit, Rounds, _), Round, Price) :-
    Price = Opening + (Limit - Opening) * math.min(Round, Rounds) / Rounds.

// A buyer opens below its limit, and a seller above it. With no room, only that price will do.
acceptable(Stance, Round, Offered) :-
    .number(Offered) & asking(Stance, Round, Own) & Stance = stance(_, _, _, Opening, Limit, _, _)
    & (Offered == Own | (Own - Offered) * (Limit - Opening) > 0).

{ include("request.asl", request) }
