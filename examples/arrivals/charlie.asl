flight(110, 300, west).
fuel(45).
{ include("common/aircraft.asl") }
