bdi::goal(cool)[after("5m"), settle("20m"), retry("1h")].
bdi::wanted(cool)   :- temp(T) & parameter(limit, Limit) & T > Limit.
bdi::achieved(cool) :- temp(T) & parameter(limit, Limit) & T <= Limit - 1.

@[finally(boost("OFF"))]
+!cool <- boost("ON").

-!cool <-
    tell_staff("The cooler has failed.");
    if (parameter(neighbour, Shop)) { .send(Shop, achieve, make_room) }.

+!make_room[source(Shop)] <-
    .concat("Make room for the stock of ", Shop, ".", Text);
    tell_staff(Text).
