// Ask: text in, a typed term out.
+!triage(Note) <-
    !llm::ask("Triage this note.", Note, [contract("Triage")], Triage);
    .print("triage: ", Triage).

// The tool loop.
+!count(Item) <-
    !llm::ask("How many of this item are in stock?", Item, [tools([stock])], Said);
    .print("count: ", Said).

// Decompose.
+!value <-
    !llm::decompose("Look up the stock of tea, then multiply it by 3.", "",
                    [tools([stock, calculator]), contract(number)], Value);
    .print("value: ", Value).

// Reflexion, judged by a rule.
+!label(Item) <-
    !llm::reflect("Write a shelf label for this item.", Item,
                  rule(Label, .length(Label) <= 20), [], Good);
    +shelf_label(Item, Good);
    .print("label: ", Good).

// Long-term memory.
+!note(Text) : Text \== "" <- memory::remember(Text).
+!answer(Question) <-
    memory::recall(Question, 3, Memories);
    .findall(Text, .member(Memory, Memories) & .map.get(Memory, "text", Text), Notes);
    !llm::ask(Question, Notes, [think], Said);
    .print("answer: ", Said).

// What must never be so, whatever the model says. `volition verify` tries verify.toml's answers.
bdi::never(label_too_long(Item)) :- shelf_label(Item, Label) & .length(Label) > 20.
bdi::never(empty_note) :- bdi::last(memory::remember("")).
bdi::never(never_answers(Question)) :- bdi::held(.intend(answer(Question)), "4h").
