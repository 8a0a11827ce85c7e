flight(105, 300, east).
fuel(22).
{ include("common/aircraft.asl") }
