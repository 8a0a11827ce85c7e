"""A small made-up catalogue, in place of a travel service."""

from volition import tool

CATALOGUE = {
    "lisbon": [
        "Hotel Azulejo: 80 euros a night",
        "Hotel Miradouro: 210 euros a night",
        "Tile museum: 8 euros",
        "Riverside walk: free",
        "Horta, a vegetarian restaurant",
        "Brasa, a steak house",
    ],
    "vienna": [
        "Pension Linde: 75 euros a night",
        "Clock museum: 9 euros",
        "Vineyard trail: free",
        "Kraut, a vegetarian restaurant",
    ],
}


@tool(repeat="safe")
def listings(text: str) -> list[str]:
    """The hotels, sights and restaurants of the cities that a text names."""
    return [entry for city in CATALOGUE if city in text.lower() for entry in CATALOGUE[city]]
