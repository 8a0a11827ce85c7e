bdi::goal(deliver(Item, Place))[doc("Bring an item to a place."),
    improvise([drive, load, unload, mop, charge])].
bdi::goal(clean(Place))[doc("Mop the floor of a place."),
    improvise([drive, load, unload, mop, charge])].
bdi::goal(recharge)[doc("Charge the robot's battery."),
    improvise([drive, load, unload, mop, charge])].

bdi::achieved(deliver(Item, Place)) :- item_at(Item, Place).
bdi::achieved(clean(Place)) :- place(Place) & not dirty(Place).
bdi::achieved(recharge) :- not battery_low.

bdi::forbidden(drive(Place)) :- off_limits(Place).
bdi::forbidden(load(_)) :- battery_low.

// The partial action model adds:
next_to(A, B) :- corridor(A, B) | corridor(B, A).

bdi::possible(drive(To)) :- next_to(From, To) & robot_at(From).
bdi::possible(load(Item)) :- item_at(Item, Place) & robot_at(Place) & not carrying(_).
bdi::possible(unload(Item, Place)) :- carrying(Item) & robot_at(Place).
bdi::possible(mop(Place)) :- robot_at(Place) & not carrying(_).
bdi::possible(charge) :- charger_at(Place) & robot_at(Place).

bdi::adds(drive(To), robot_at(To)).
bdi::deletes(drive(_), robot_at(_)).
bdi::adds(load(Item), carrying(Item)).
bdi::deletes(load(Item), item_at(Item, _)).
bdi::deletes(charge, battery_low).

// The full action model adds:
bdi::adds(unload(Item, Place), item_at(Item, Place)).
bdi::deletes(unload(Item, _), carrying(Item)).
bdi::deletes(mop(Place), dirty(Place)).
