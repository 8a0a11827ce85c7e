+asked(Seq) <- answer(Seq).

bdi::goal(cool)[after("10m"), settle("15m")].
bdi::wanted(cool)   :- temp(T) & parameter(limit, Limit) & T > Limit.
bdi::achieved(cool) :- temp(T) & T <= 6.
bdi::forbidden(compressor(_, "ON")) :- not door("closed").

@[finally(compressor("main", "OFF"))]
+!cool <- compressor("main", "ON").

@[finally(compressor("backup", "OFF"))]
+!cool <- compressor("backup", "ON").

-!cool <- notify("still warm").
