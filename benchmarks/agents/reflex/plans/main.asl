// The benchmark adds size(N), the number of busy intentions.
!start.

+!start : size(0) <- .print("loaded").
@[atomic]
+!start : size(N) <- !!call; for (.range(K, 1, N)) { !!work(K) }.

+!call <- hang.

+!work(K) <- if (size(K)) { .print("loaded") }; !spin(0).
+!spin(N) <- !spin(N + 1).

@[reactive]
+asked(Device, Seq) <- answer(Device, Seq).
