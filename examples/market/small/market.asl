// A market that is small enough for `volition verify` to run many times.
seller(ada, 0.9). seller(cheat, 0.1).
buyer(wise, reputation). buyer(dice, random).
purchases(2).

{ include("../roles/organiser.asl") }
