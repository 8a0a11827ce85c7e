// Neither a plan nor the effects of these actions are written down, so only a model can plan this.
bdi::goal(close_up(Room))[
    doc("Leave a room for the night: its door closed and its light off."),
    improvise([close_door, open_door, light_off, light_on])].
bdi::achieved(close_up(Room)) :- door(Room, "closed") & state(Room, "light", "OFF").
