// Opens a market of three sellers and six buyers, and compares how two kinds of buyer fare.
seller(ada, 0.9).       // the chance of good goods
seller(ben, 0.8).
seller(cheat, 0.1).
buyer(wise1, reputation). buyer(wise2, reputation). buyer(wise3, reputation).
buyer(dice1, random).     buyer(dice2, random).     buyer(dice3, random).
purchases(30).

{ include("roles/organiser.asl") }
