// An alarm is a reflex: it goes out before any other intention takes a step.
@[reactive]
+vital(Bed, Signal, Value) : critical(Signal, Low, High) & (Value < Low | Value > High) <-
    alarm(Bed, Signal, Value).

@[reactive]
-vital(Bed, Signal, _) : critical(Signal, _, _) <- alarm(Bed, Signal, "no signal").

// A signal that stays abnormal is thought about, which may be slow, so there is a deadline.
abnormal(Bed, Signal) :- vital(Bed, Signal, V) & normal(Signal, Low, High) & (V < Low | V > High).

bdi::goal(review(Bed))[after("2m"), deadline("30s"), retry("10m")].
bdi::wanted(review(Bed)) :- abnormal(Bed, _).

+!review(Bed) <- .setof(Signal, abnormal(Bed, Signal), Signals); assess(Signals, Text); advise(Bed, Text).
-!review(Bed) <- advise(Bed, "No assessment in time: please look in.").
