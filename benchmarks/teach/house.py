"""The houses in which the sentences are taught."""

from dataclasses import replace
from pathlib import Path

from benchmarks.ask.houses import House, house
from volition.devices.records import Record
from volition.devices.saved import save

CONFIG = """\
timezone = "Europe/Berlin"
location = [52.52, 13.40]

[broker]
url = "mqtt://127.0.0.1:1883"

[devices]
discovery = true

[tools.notify]
{recipients}

[ask]
tools = ["dev::set", "notify"]
"""
HOUSE = house("""
Hall: light Hall light=off, binary_sensor.motion Hall motion=off, binary_sensor.door Front door=off
Hall: lock Front door lock=locked, event.doorbell Doorbell, binary_sensor.smoke Smoke detector=off
Hall: vacuum Vacuum=docked, climate Thermostat=heat
Kitchen: light Kitchen light=off, binary_sensor.motion Kitchen motion=off, switch Coffee maker=off
Kitchen: binary_sensor.door Back door=off, sensor.battery Back door battery=80
Kitchen: binary_sensor.window Kitchen window=off, sensor.temperature Freezer temperature=-18
Living room: light Floor lamp=off, media_player.tv TV=paused, cover.blind Living room blinds=open
Study: sensor.temperature Study temperature=21, switch Study heater=off
Study: binary_sensor.window Study window=off, cover.window Skylight=closed
Bedroom: light Bedroom light=off, fan Bedroom fan=off, sensor.temperature Bedroom temperature=19
Bedroom: cover.blind Bedroom blinds=closed, event.button Bedside button
Bathroom: sensor.humidity Bathroom humidity=50, fan Bathroom fan=off
Bathroom: sensor.power Washing machine power=0
Cellar: binary_sensor.moisture Cellar leak=off, valve Water main=open, switch Sump pump=off
Garage: cover.garage Garage door=closed
Garden: light Porch light=off, switch Pond pump=off, valve Lawn=closed, binary_sensor Rain=off
Garden: sensor.temperature Outside temperature=8
: person Ann=home, person Bob=home, switch Holiday mode=off
""")
COTTAGE = house("""
Entrance: light Entrance light=off, binary_sensor.door Front door=off, lock Front lock=locked
Entrance: event.doorbell Doorbell, binary_sensor.motion Stairs motion=off, light Stairs light=off
Kitchen: light Kitchen spots=off, switch Kettle=off, binary_sensor.door Back door=off
Kitchen: binary_sensor.door Fridge door=off, binary_sensor.smoke Kitchen smoke alarm=off
Lounge: light Reading lamp=off, light Lounge ceiling light=off, media_player.tv Television=off
Lounge: cover.curtain Lounge curtains=open, climate Heating=heat, switch Christmas tree=off
Lounge: sensor.temperature Lounge temperature=20
Nursery: light Night light=off, sensor.temperature Nursery temperature=19, switch Nursery heater=off
Nursery: binary_sensor.window Nursery window=off, cover.blind Nursery blind=open
Office: sensor.carbon_dioxide Office CO2=600, fan Office fan=off, light Desk lamp=off
Office: binary_sensor.occupancy Office occupancy=off
Utility room: binary_sensor.moisture Utility leak sensor=off, valve Stopcock=open
Utility room: sensor.power Dryer power=0, switch Dehumidifier=off
Utility room: sensor.humidity Utility humidity=50
Bathroom: switch Towel rail=off
Garage: cover.garage Garage door=closed, light Garage light=off, switch Car charger=off
Garden: light Patio lights=off, binary_sensor.door Garden gate=off, switch Sprinkler=off
Garden: sensor.temperature Outdoor temperature=8
: person Maya=home, person Tom=home, switch Guest mode=off, vacuum Robot vacuum=docked
""")


def build(folder: Path, more: str = "", devices: House = HOUSE) -> Path:
    """Write an agent with no plans. Each person is a recipient."""
    folder.mkdir(parents=True)
    people = [entity.name.lower() for entity, _ in devices if entity.kind == "person"]
    recipients = "\n".join(f'to.{name} = "json://127.0.0.1:9/{name}"' for name in people)
    (folder / "agent.toml").write_text(CONFIG.format(recipients=recipients) + more)
    save(folder, [Record(replace(e, numeric=e.kind == "sensor"), "discovery") for e, _ in devices])
    return folder
