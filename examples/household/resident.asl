// Asks for one cup after another. The project says how many, with thirst(N).

!evening.

+!evening : thirst(0) <- .print("Good night."); .stopMAS.
+!evening : thirst(N) <-
    .send(robot, achieve, tea);
    .wait(holding(tea));
    .wait("2s"); drink;
    -+thirst(N - 1);
    !evening.

bdi::never(kept_waiting(N)) :- bdi::held(thirst(N) & N > 0, "20s").
