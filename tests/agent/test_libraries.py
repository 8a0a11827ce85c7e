import asyncio
import os
import subprocess
import sys
import zipfile

import pytest

from tests.daemon import volition, write_agent
from volition import Agent

PACKAGE = {
    "acme_weather/__init__.py": (
        "from volition import tool\n@tool\ndef forecast(city: str) -> int:\n    return len(city)\n"
    ),
    "acme_weather/plans/main.asl": (
        'unit("C").\n'
        '+!report(City) : unit(U) <- this_ns::forecast(City, T); .print(City, " ", T, U).\n'
    ),
    "acme_broken/__init__.py": "import no_such_dependency\n",
    "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
    "acme-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "acme-1.0.dist-info/entry_points.txt": (
        "[volition.libraries]\nweather = acme_weather\nbroken = acme_broken\nlost = acme_lost\n"
    ),
    "acme-1.0.dist-info/RECORD": "",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acme")
    wheel = folder / "acme-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, text in PACKAGE.items():
            archive.writestr(name, text)
    install = ["install", "--quiet", "--no-index", "--target", folder / "site", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder / "site"


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)


def test_an_installed_library_brings_plans_and_tools_under_its_name(tmp_path, installed):
    plans = """
        unit("F").
        !go.
        +!go <- !weather::report("Oslo"); weather::forecast("Bergen", T); .print(T); .stopMAS.
    """
    done = volition("run", write_agent(tmp_path, plans, 'libraries = ["weather"]'))
    assert done.stdout == "Oslo 4C\n6\n", done.stderr


def test_the_author_names_the_namespace_and_guards_the_librarys_tools(tmp_path, installed):
    plans = """
        bdi::forbidden(sky::forecast("Oslo")).
        !go.
        +!go <- !sky::report("Bergen"); !sky::report("Oslo").
        -!go[error(E)] <- .print(E); .stopMAS.
    """
    config = 'libraries = [{ name = "weather", as = "sky" }]'
    done = volition("run", write_agent(tmp_path, plans, config))
    assert done.stdout == "Bergen 6C\nforbidden\n", done.stderr


@pytest.mark.parametrize(
    ("entry", "place", "message"),
    [
        ('"wether"', "agent.toml:1:", 'Did you mean "weather"?'),
        ('"lost"', "agent.toml:1:", "acme_lost, which cannot be imported"),
        ('{ name = "weather", as = "bdi" }', "agent.toml:1:", "cannot be a namespace"),
        ('"broken"', "acme_broken/__init__.py:1:", "no_such_dependency"),
    ],
)
def test_a_library_that_cannot_be_used_is_explained(tmp_path, installed, entry, place, message):
    done = volition("check", write_agent(tmp_path, "", f"libraries = [{entry}]"))
    assert done.returncode == 1
    assert place in done.stdout
    assert message in done.stdout


async def test_a_shipped_file_is_a_library_and_can_also_be_included(tmp_path):
    plan = "+!go <- ?reputation::of(stranger, Value); .print(Value)."
    folder = write_agent(tmp_path / "a", plan, 'libraries = ["reputation"]')
    lone = folder / "lone.asl"
    lone.write_text(f'{{ include("reputation.asl", reputation) }} {plan}')
    for path in (folder, lone):
        said = []
        async with Agent(path, output=said.append) as agent:
            assert await asyncio.wait_for(agent.achieve("go"), 30)
        assert said == ["fuzzy(0,0.5,1)\n"]
