// Publishes the wind to whoever subscribes, and changes it once the first sequence stands.
{ include("subscribe.asl", subscribe) }

westerly(0).

+sequenced(0) <- .wait("100ms"); .print("the wind rises to 40 knots"); -+westerly(40).
+sequenced(40) <- .stopMAS.

bdi::never(no_sequence(Wind)) :- bdi::held(westerly(Wind), "5m").
