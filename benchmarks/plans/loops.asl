// One operation is one turn of a while loop that keeps its count in a belief, with a for inside.
// Prints the score.
size(25000).
weight(a, 1). weight(b, 2). weight(c, 3). weight(d, 4).
turn(0). score(0).
!main.
+!main : size(N) <-
    while (turn(T) & T < N) {
        for (weight(Name, W)) {
            ?score(S);
            if (Name == a) { -+score(S + 1) }
            elif ((T + W) mod 2 == 0) { -+score(S + W) }
        };
        for (.member(X, [1, 2, 3])) { if (X > T mod 4) { ?score(Z); -+score(Z + 1) } };
        -+turn(T + 1)
    };
    ?score(Score); .print(Score); .stopMAS.
