// The benchmark adds size(N), the number of waiting intentions.
!start.

+!start : size(N) <-
    for (.range(K, 1, N)) { .concat("d", K, Device); !!watch(Device, K mod 2) }.

+!watch(Device, 0) <- .wait(temp(Device, T) & T > 100, 3600000).
+!watch(Device, 1) <- .wait({+temp(Device, 100)}, 3600000).

+asked(Device, Seq) <- answer(Device, Seq).
