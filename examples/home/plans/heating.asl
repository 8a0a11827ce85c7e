// Heat from below 19.5 up to 21 degrees. The boiler runs for ten minutes at least, then rests for
// fifteen. An open window or a silent thermometer stops it at once.
bdi::goal(heat)[settle("4h")].
bdi::wanted(heat)   :- temp(T) & T < 19.5 & window("closed") & not resting.
bdi::achieved(heat) :- temp(T) & T >= 21 & not warming_up.

@[during(window("closed") & temp(_)), finally({ boiler("OFF"); +resting[ttl("15m")]; -burning })]
+!heat <- +warming_up[ttl("10m")]; +burning; boiler("ON").

// A retained status, so that a dashboard has it as soon as it connects.
status("on")          :- burning.
status("window open") :- not burning & window("open").
status("resting")     :- not burning & not window("open") & resting.
status("off")         :- not burning & not window("open") & not resting.
bdi::watch(status(Heating)).
+status(Heating) <- show(Heating).
