bdi::goal(put_on(Block, Base))[doc("Get one block to stand directly on another block."),
    improvise([pick_up, put_down, stack, unstack])].
bdi::goal(lay_down(Block))[doc("Get a block to stand on the table."),
    improvise([pick_up, put_down, stack, unstack])].
bdi::goal(uncover(Block))[doc("Take away whatever is on top of a block."),
    improvise([pick_up, put_down, stack, unstack])].
bdi::goal(build(Tower))[doc("Build a tower of these blocks, listed from the top down."),
    improvise([pick_up, put_down, stack, unstack])].

bdi::achieved(put_on(Block, Base)) :- on(Block, Base).
bdi::achieved(lay_down(Block)) :- on_table(Block).
bdi::achieved(uncover(Block)) :- clear(Block) & hand_empty.
bdi::achieved(build(Blocks)) :- tower(Blocks).

tower([Block]) :- on_table(Block).
tower([Block, Base | Rest]) :- on(Block, Base) & tower([Base | Rest]).

bdi::forbidden(stack(_, Base)) :- fragile(Base).

// The partial action model adds:
bdi::possible(pick_up(B)) :- block(B) & on_table(B) & clear(B) & hand_empty.
bdi::possible(put_down(B)) :- holding(B).
bdi::possible(stack(B, Base)) :- holding(B) & block(Base) & clear(Base) & B \== Base.
bdi::possible(unstack(B, Base)) :- on(B, Base) & clear(B) & hand_empty.

bdi::adds(pick_up(B), holding(B)).
bdi::deletes(pick_up(B), F) :- .member(F, [on_table(B), clear(B), hand_empty]).
bdi::adds(put_down(B), F) :- .member(F, [on_table(B), clear(B), hand_empty]).
bdi::deletes(put_down(B), holding(B)).
bdi::adds(unstack(B, Base), F) :- .member(F, [holding(B), clear(Base)]).
bdi::deletes(unstack(B, Base), F) :- .member(F, [on(B, Base), clear(B), hand_empty]).

// The full action model adds:
bdi::adds(stack(B, Base), F) :- .member(F, [on(B, Base), clear(B), hand_empty]).
bdi::deletes(stack(B, Base), F) :- .member(F, [holding(B), clear(Base)]).
