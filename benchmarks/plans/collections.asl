// One operation counts a key in a map, notes it in a set, and passes it through a queue.
// Prints the sum of the counts as they grow, plus the number of distinct keys.
size(100000).
!main.
+!main : size(N) <-
    .map.create(Counts); .set.create(Seen); .queue.create(Queue);
    !tally(N, Counts, Seen, Queue, 0).
+!tally(0, _, Seen, _, Sum) <- .print(Sum + .length(Seen)); .stopMAS.
+!tally(N, Counts, Seen, Queue, Sum) <-
    .queue.add(Queue, key(N mod 50));
    .queue.remove(Queue, Key);
    .map.get(Counts, Key, Count, 0);
    .map.put(Counts, Key, Count + 1);
    .set.add(Seen, Key);
    !tally(N - 1, Counts, Seen, Queue, Sum + Count).
