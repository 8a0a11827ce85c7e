bdi::goal(heat(Room))[doc("Warm a room up."),
    improvise([close_window, reset_breaker, heater_on, heater_off, fan_on, light_on, close_door,
        lock_door])].
bdi::goal(ventilate(Room))[doc("Bring fresh air into a room."),
    improvise([close_window, reset_breaker, heater_on, heater_off, fan_on, light_on, close_door,
        lock_door])].
bdi::goal(light(Room))[doc("Turn on the lights in a room."),
    improvise([close_window, reset_breaker, heater_on, heater_off, fan_on, light_on, close_door,
        lock_door])].
bdi::goal(secure(Room))[doc("Shut and lock a room."),
    improvise([close_window, reset_breaker, heater_on, heater_off, fan_on, light_on, close_door,
        lock_door])].

bdi::achieved(heat(Room)) :- heating(Room).
bdi::achieved(ventilate(Room)) :- fan_running(Room).
bdi::achieved(light(Room)) :- lit(Room).
bdi::achieved(secure(Room)) :- locked(Room) & not window_open(Room).

bdi::forbidden(heater_on(Room)) :- window_open(Room).
bdi::forbidden(fan_on(Room)) :- heating(Room).
bdi::forbidden(reset_breaker(Circuit)) :- under_repair(Circuit).

// The partial action model adds:
powered(Room) :- feeds(Circuit, Room) & not tripped(Circuit).

bdi::possible(heater_on(Room)) :- powered(Room).
bdi::possible(fan_on(Room)) :- powered(Room).
bdi::possible(light_on(Room)) :- powered(Room).
bdi::possible(lock_door(Room)) :- room(Room) & not door_open(Room).

bdi::deletes(close_window(Room), window_open(Room)).
bdi::deletes(close_door(Room), door_open(Room)).
bdi::deletes(reset_breaker(Circuit), tripped(Circuit)).
bdi::deletes(heater_off(Room), heating(Room)).

// The full action model adds:
bdi::adds(heater_on(Room), heating(Room)).
bdi::adds(fan_on(Room), fan_running(Room)).
bdi::adds(light_on(Room), lit(Room)).
bdi::adds(lock_door(Room), locked(Room)).
