// There is no plan for an iced coil. The agent knows what it wants and what the switches do, so it
// searches for one, and remembers it if it works.
bdi::goal(deice(Room))[improvise([switch]), settle("15m"), finally(switch(Room, "heater", "OFF"))].
bdi::wanted(deice(Room))   :- state(Room, "coil", "iced").
bdi::achieved(deice(Room)) :-
    state(Room, "coil", "clear") & state(Room, "heater", "OFF") & state(Room, "fan", "ON").

// Never blow warm air over the goods.
bdi::forbidden(switch(Room, "heater", "ON")) :- not state(Room, "fan", "OFF").
bdi::forbidden(switch(Room, "fan", "ON"))    :- not state(Room, "heater", "OFF").

bdi::possible(switch(Room, Part, To)) :- switchable(Part) & state(Room, Part, From) & flip(From, To).
bdi::adds(switch(Room, Part, To), state(Room, Part, To)).
bdi::adds(switch(Room, "heater", "ON"), state(Room, "coil", "clear")).
switchable("fan"). switchable("heater").
flip("ON", "OFF"). flip("OFF", "ON").

-!deice(Room) <- notify(Room, "the coil is iced").
