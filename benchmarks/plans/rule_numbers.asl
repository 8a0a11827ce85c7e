// One operation is a Fibonacci number, a greatest common divisor and a test for a prime.
// Prints the sum of the results.
size(12000).
fib(0, 0).
fib(1, 1).
fib(N, F) :- N > 1 & fib(N - 1, A) & fib(N - 2, B) & F = A + B.
gcd(A, 0, A).
gcd(A, B, G) :- B > 0 & gcd(B, A mod B, G).
has_factor(N, D) :- D * D <= N & (N mod D == 0 | has_factor(N, D + 1)).
score(N, 1) :- not has_factor(N, 2).
score(N, 0) :- has_factor(N, 2).
!main.
+!main : size(N) <- !turn(N, 0).
+!turn(0, Sum) <- .print(Sum); .stopMAS.
+!turn(N, Sum) : K = N mod 10 & fib(K, F) & gcd(360, 100 + K, G) & score(1000 + K, S) <-
    !turn(N - 1, Sum + F + G + S).
