warm(Room) :- temp(Room, T) & T > 8.

bdi::goal(cool(Room))[settle("15m")].
bdi::wanted(cool(Room))   :- warm(Room) & not door(Room, "open").
bdi::achieved(cool(Room)) :- temp(Room, T) & T <= 6.
bdi::forbidden(compressor(Room, _, "ON")) :- not door(Room, "closed").

@[finally(compressor(Room, "main", "OFF"))]
+!cool(Room) <- compressor(Room, "main", "ON").

@[finally(compressor(Room, "backup", "OFF"))]
+!cool(Room) <- compressor(Room, "backup", "ON").
