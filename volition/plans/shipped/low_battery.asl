// Sends one message that lists the batteries which are low or have gone silent.
// low_battery.toml has the parameters and the scenarios.

{ include("_tell.asl") }

battery(Id) :- parameter(sensors, Ids) & .member(Id, Ids).
battery(Id) :- not parameter(sensors, _)
    & .member(Kind, ["sensor", "binary_sensor"]) & dev::entity(Id, Kind, _, _)
    & .replace(Id, "_battery(_level|_low)?(_[0-9]+)?$", "") \== Id
    & not (parameter(except, Ids) & .member(Id, Ids)).

low(Id, Text) :- dev::state(Id, Level) & .number(Level) & parameter(below, Low) & Level < Low
    & Text = .text(text.number(Level, 0), "%").
low(Id, "low") :- dev::state(Id, "on").

// A dead battery does not report that it is low, so silence counts too.
trouble(Id, "no reading") :- not dev::state(Id, _).
trouble(Id, Text) :- low(Id, Text).
trouble(Id, Text) :- parameter(silent_for, D) & .age(dev::state(Id, _), Ms) & Ms >= D
    & Text = .text("silent for ", text.duration(Ms)).

line(Line) :- battery(Id) & .findall(T, trouble(Id, T), Troubles) & Troubles \== []
    & name(Id, Name) & Line = .text(Name, ": ", text.join(Troubles)).
today :- not parameter(days, _) | parameter(days, Days) & .member(Day, Days) & bdi::weekday(Day).

// A digest that an outage held up is sent late, but not in the night.
@[expires(Late)]
+!due : today & parameter(late_by, Late) <- !digest.
+!due.

+!digest : .setof(Line, line(Line), Lines) & Lines \== [] <- !tell(text.join(Lines, "\n")).
+!digest.

// What must never be so. It avoids `trouble`, whose `.age` would keep waking an idle agent.
flat(Id) :- battery(Id) & dev::state(Id, Level)
    & (Level == "on" | .number(Level) & parameter(below, Low) & Level < Low).
flat_named(Name) :- flat(Id) & dev::entity(Id, _, Name, _) & bdi::connected.
// Two digests were due in that time, since an edit of the hour can move one.
overdue(Name) :- not parameter(days, _) & bdi::held(flat_named(Name), "50h").
overdue(Name) :- parameter(days, _) & bdi::held(flat_named(Name), "15d").
latest(Text) :- bdi::last(notify(Text, Title, _)) & Title == .text(this_ns).
bdi::never(overlooked(Id)) :- flat(Id) & not low(Id, _).
bdi::never(nobody_told(Name)) :- overdue(Name) & not bdi::last(notify(_, _, _)).
bdi::never(left_out(Name)) :- overdue(Name) & latest(Text) & not .substring(Name, Text).
bdi::never(empty_digest) :- latest("").
