// Publishes the wind to whoever subscribes, and changes it once the first sequence stands.
{ include("subscribe.asl", subscribe) }

westerly(0).

+sequenced(0) <- .print("the wind rises to 40 knots"); -+westerly(40).
+sequenced(40) <- .stopMAS.
