// Makes tea for whoever asks, one cup at a time.

@[claims(body)]
+!tea[source(Who)] <-
    !stocked; brew;
    !at(sofa); serve;
    .print("Your tea, ", Who, ".").

// To be in the kitchen, with a tea bag.
+!stocked : not at(kitchen) <- !at(kitchen); !stocked.
+!stocked : bags(N) & N > 0.
+!stocked <-
    .print("We are out of tea.");
    .send(grocer, achieve, supply(4));
    .wait(parcel);
    !at(door); unpack;
    !stocked.

+!at(Place) : at(Place).
+!at(Place) <- step_towards(Place); .wait("200ms"); !at(Place).

// What must never be so. `volition verify` searches for a run in which it is.
bdi::never(tea_goes_cold) :- bdi::held(holding(tea), "5s").
bdi::never(parcel_left_out) :- bdi::held(parcel, "5s").
bdi::never(idle_at_an_empty_tin) :- bdi::held(bags(0) & not holding(tea), "5s").
