// Predicts conflicts from the slots that aircraft intend to land in, and adopts a goal for each.
{ include("request.asl", request) }

fleet(4).
separation(3).

// Nobody is moved until all have announced their intentions for one wind, which is then complete.
@[atomic]
+intends(Wind, Slot)[source(Aircraft)] : fleet(Size) <-
    +slot(Aircraft, Wind, Slot);
    for (slot(Aircraft, W, S) & [W, S] \== [Wind, Slot]) { -slot(Aircraft, W, S) };
    if (.count(slot(_, Wind, _)) == Size) { +complete(Wind) } else { -complete(_) }.

conflict(A, B, Wind) :-
    slot(A, Wind, First) & slot(B, Wind, Second) & A < B
    & separation(Gap) & math.abs(First - Second) < Gap.

bdi::goal(separate(A, B, Wind))[retry("1s")].
bdi::wanted(separate(A, B, Wind))   :- complete(Wind) & conflict(A, B, Wind).
bdi::achieved(separate(A, B, Wind)) :- not conflict(A, B, Wind).

// The later aircraft is asked to hold. If it refuses, the next option asks the earlier one.
@[claims(runway)] +!separate(A, B, Wind) <- ?order(A, B, Wind, First, Second); !follow(Second, First, Wind).
@[claims(runway)] +!separate(A, B, Wind) <- ?order(A, B, Wind, First, Second); !follow(First, Second, Wind).

order(A, B, Wind, A, B) :- slot(A, Wind, First) & slot(B, Wind, Second) & First <= Second.
order(A, B, Wind, B, A) :- slot(A, Wind, First) & slot(B, Wind, Second) & First > Second.

+!follow(Aircraft, Leader, Wind) : slot(Leader, Wind, Slot) & separation(Gap) <-
    .print("conflict: asking ", Aircraft, " to land at ", Slot + Gap, ", behind ", Leader);
    !request::achieve(Aircraft, hold_until(Wind, Slot + Gap), "30s").
-!follow(Aircraft, _, _)[error(Why)] <- .print(Aircraft, ": ", Why); .fail.

settled(Wind) :- complete(Wind) & not conflict(_, _, Wind).
bdi::watch(settled(_)).

+settled(Wind) <-
    .setof([Slot, Aircraft], slot(Aircraft, Wind, Slot), Sequence);
    .print("sequence at ", Wind, " knots: ", Sequence);
    .send(wind, signal, sequenced(Wind)).

bdi::never(unresolved(A, B)) :- bdi::held(complete(Wind) & conflict(A, B, Wind), "5m").
