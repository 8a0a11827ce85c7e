// One operation replaces a sensor's annotated reading, and asks test goals about the readings.
// Prints the sum of the trusted values and of the numbers of high readings.
size(45000).
!main.
+!main : size(N) <- !sense(N, 0).
+!sense(0, Sum) <- .print(Sum); .stopMAS.
+!sense(N, Sum) <-
    Sensor = N mod 8;
    -reading(Sensor, _)[source(probe)];
    +reading(Sensor, N mod 40)[source(probe), quality(N mod 10 / 10)];
    ?trusted(Sensor, Value);
    .count(reading(_, V) & V > 30, High);
    !sense(N - 1, Sum + Value + High).
+?trusted(Sensor, Value) : reading(Sensor, Value)[quality(Q)] & Q >= 0.5.
+?trusted(_, 0).
