// Fuses the values that several behaviours propose for one actuator.
//
// A behaviour proposes with a rule, or with a belief, which a ttl makes timed:
//
//     { include("fusion.asl") }
//     fusion::vote(turn, follow, Bearing, 1) :- target(Bearing).   // actuator, behaviour, value, weight
//     +bump <- +fusion::vote(turn, escape, 90, 5)[ttl("2s")].
//     +tick : fusion::mean(turn, Degrees) <- steer(Degrees).
//
// Name the actuator when you ask. A vote counts only with a weight above 0, and with no such vote
// neither rule holds. To hear of each new result, declare bdi::watch(fusion::mean(turn, Degrees)).

{ begin namespace(fusion) }

// The weighted mean.
mean(Actuator, Mean) :-
    .findall(Weight, ::counted(Actuator, _, Weight), Weights) & Weights \== [] &
    .findall(Part, ::counted(Actuator, Value, Share) & Part = Value * Share, Parts) &
    Mean = math.sum(Parts) / math.sum(Weights).

// The value with the most weight in all, for what cannot be averaged. A tie goes to the greatest.
winner(Actuator, Winner) :-
    .findall([Total, Value], ::counted(Actuator, Value, _) & ::total(Actuator, Value, Total), Tally) &
    .max(Tally, [_, Winner]).

total(Actuator, Value, Total) :-
    .findall(Weight, ::counted(Actuator, Value, Weight), Weights) & Total = math.sum(Weights).

counted(Actuator, Value, Weight) :- vote(Actuator, _, Value, Weight) & Weight > 0.

{ end }
