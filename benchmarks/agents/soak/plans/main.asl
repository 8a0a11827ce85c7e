count(0).

@[atomic]
+job(N) : count(C) <-
    -+count(C + 1);
    counted(N, C + 1);
    if (N mod 5 == 0) { !!order(N) }.

+!order(N) <- quote(N); .wait(N mod 20); pay(N); ended(N, paid).
-!order(N)[error(E)] <- ended(N, E).
