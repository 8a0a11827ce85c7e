// Every seller promises good goods. How often it delivers them is its secret.
+?opened(Honesty) <- +honesty(Honesty); .df_register(goods).

+!sell(Quality) : honesty(Honesty) <-
    if (math.random < Honesty) { Quality = 1 } else { Quality = 0 }.
