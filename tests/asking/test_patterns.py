from tests.asking.scripts import calls


async def test_a_number_found_in_step_one_reaches_step_three_unchanged(start, server):
    server.script = [
        {"answer": ["Find a third of 100.", "Name a colour.", "Double the number."]},
        calls(("third", {"of": 100})),
        "About 33.",
        "Red.",
        "66.7",
        {"answer": 66.7},
    ]
    agent = await start()
    step = '!llm::decompose("Do sums.", "", [tools([third]), contract(number)], A)'
    assert await agent.result(step) == 66.7
    assert "Do only this step: Double the number." in server.prompt(4)
    assert repr(100 / 3) in server.prompt(4) and "Red." in server.prompt(4)
    assert repr(100 / 3) in server.prompt(5) and "tools" not in server.requests[5]
