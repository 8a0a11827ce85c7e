// One operation is one job, of which a third fail in a step and a third find no plan.
// Prints the sum of the results, in which each failure plan leaves its own mark.
size(30000).
in_store(bolt).
!main.
+!main : size(N) <- !jobs(N, 0).
+!jobs(0, Sum) <- .print(Sum); .stopMAS.
+!jobs(N, Sum) <- !job(N mod 3, Result); !jobs(N - 1, Sum + Result).
+!job(0, 1).
+!job(1, Result) <- !fetch(part, Result).
+!fetch(Part, Result) <- ?in_store(Part); Result = 1.
-!job(1, 10).
-!job(2, 100)[error(no_applicable)].
