flight(100, 300, west).
fuel(40).
{ include("common/aircraft.asl") }
