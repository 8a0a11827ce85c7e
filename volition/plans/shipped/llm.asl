// Asking a model, with or without tools, and the patterns built on that. See docs/reasoning.md.
// Each model call and each call that a model asks for is a step here, so it is stored, guarded
// and traced like any other.

// Ask

+!ask(Task, Data, Answer) <- !ask(Task, Data, [], Answer).
+!ask(Task, Data, Options, Answer) <- !ask(Task, Data, Options, Answer, _).

+!ask(Task, Data, Options, Answer, Evidence) <-
    llm.open(Task, Data, Options, [], Dialogue);
    !converse(Task, Dialogue, [], Answer, Evidence).

+!converse(Task, Dialogue, Outcomes, Answer, Evidence) <-
    llm::call(Task, Dialogue, Outcomes, Next);
    !follow(Next, Task, Answer, Evidence).

+!follow(answer(Value, Calls), _, Answer, Evidence) <- Answer = Value; Evidence = Calls.
+!follow(thought(Text, Dialogue), Task, Answer, Evidence) <-
    llm.note(thought, Text);
    !converse(Task, Dialogue, [], Answer, Evidence).
+!follow(calls(Steps, Dialogue), Task, Answer, Evidence) <-
    !run_all(Steps, Outcomes);
    !converse(Task, Dialogue, Outcomes, Answer, Evidence).

+!run_all([], []).
+!run_all([Step], [Outcome]) <- !run(Step, Outcome).
+!run_all([Step|Steps], [Outcome|Outcomes]) <- !run(Step, Outcome) |&| !run_all(Steps, Outcomes).

+!run(step(Action, Result), Outcome) <- Action; Outcome = [result, Result].
-!run(_, Outcome)[error(Id), error_msg(Why)] <- .concat(Id, ": ", Why, Text); Outcome = [error, Text].

// Decompose

+!split(Task, Data, Options, Parts) <-
    .concat("Split this task into a few steps, in order, each one short instruction. ",
            "Do not solve it.\nTask: ", Task, Request);
    !without([contract, one_of, tools], Options, Plain);
    !ask(Request, Data, [contract(parts)|Plain], Parts).

+!decompose(Task, Data, Options, Answer) <-
    !check_task(Task);
    !split(Task, Data, Options, Parts);
    !without([contract, one_of], Options, Free);
    !solve_parts(Parts, Task, Data, Free, [], Results);
    .map.create(Given); .map.put(Given, "data", Data, "results", Results);
    .concat("Use the results, with their numbers unchanged, to answer: ", Task, Request);
    !without([tools], Options, Closing);
    !ask(Request, Given, Closing, Answer).

// A result holds what its tools gave as well as the answer, since a model may round in retelling.
+!solve_parts([], _, _, _, Results, Results).
+!solve_parts([Part|Parts], Task, Data, Options, Earlier, Results) <-
    .map.create(Given); .map.put(Given, "whole task", Task, "data", Data, "results", Earlier);
    .concat("Do only this step: ", Part, Request);
    !ask(Request, Given, Options, Answer, Evidence);
    .map.create(Result); .map.put(Result, "step", Part, "answer", Answer);
    if (Evidence \== []) { .map.put(Result, "tools", Evidence) }
    .concat(Earlier, [Result], Known);
    !solve_parts(Parts, Task, Data, Options, Known, Results).

// Shared

+!check_task(Task) <- llm.open(Task, "", [], [], _).

+!without(Names, Options, Rest) <-
    .findall(Option, .member(Option, Options) & Option =.. [Name, _, _] & not .member(Name, Names), Rest).
