+!count(Steps, Steps).
+!count(Value, Steps) <- increment(Value, Next); !count(Next, Steps).
