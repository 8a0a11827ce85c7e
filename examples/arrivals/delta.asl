flight(130, 300, east).
fuel(45).
{ include("common/aircraft.asl") }
