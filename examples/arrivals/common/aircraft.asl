// An aircraft, given flight(Miles, Knots, Heading) and fuel(Minutes). Times are minutes from now.
// A westerly wind speeds up those that fly east, and slows those that fly west.
{ include("subscribe.asl", subscribe) }

tailwind(east, Wind, Wind).
tailwind(west, Wind, -Wind).

earliest(Wind, math.round(60 * Miles / (Knots + Tail))) :-
    flight(Miles, Knots, Heading) & tailwind(Heading, Wind, Tail).

!approach.
+!approach <- !subscribe::follow(wind, westerly(_), "1h").

+westerly(Wind) : earliest(Wind, Slot) <- !announce(Wind, Slot).

// The sequencer may ask for a later slot. With no applicable plan, the request is refused.
+!hold_until(Wind, Slot) : westerly(Wind) & fuel(Minutes) & Slot <= Minutes <- !announce(Wind, Slot).

+!announce(Wind, Slot) <- .send(sequencer, signal, intends(Wind, Slot)).
