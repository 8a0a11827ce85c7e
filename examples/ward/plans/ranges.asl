// Made up for the example. This is not a medical device.
critical("pulse", 40, 150). critical("spo2", 88, 100). critical("breaths", 6, 35).
critical("systolic", 80, 200).

normal("pulse", 55, 100).       normal("spo2", 94, 100).        normal("breaths", 10, 20).
normal("systolic", 100, 140).   normal("diastolic", 60, 90).    normal("mean_pressure", 70, 105).
normal("temperature", 36, 38).  normal("etco2", 35, 45).        normal("venous_pressure", 2, 8).
normal("cardiac_output", 4, 8). normal("st_shift", -1, 1).      normal("qtc", 350, 460).
normal("perfusion", 1, 20).     normal("tidal_volume", 350, 600). normal("airway_pressure", 5, 30).
normal("glucose", 4, 10).       normal("lactate", 0, 2).        normal("ph", 7.35, 7.45).
normal("potassium", 3.5, 5).    normal("urine", 30, 200).
