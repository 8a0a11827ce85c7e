import json
from datetime import datetime
from itertools import product
from pathlib import Path

import pytest
from paho.mqtt.client import topic_matches_sub

from volition.config import Config
from volition.percepts.payloads import Payload
from volition.percepts.topics import Trie, disjoint
from volition.terms.convert import to_python
from volition.terms.model import TRUE, struct

DEVICES = Path(__file__).with_name("payloads.jsonl").read_text(encoding="utf-8").splitlines()
UNCHANGED, REMOVED, REFUSED = "unchanged", "removed", "message"


def read(payload, topic="t", **percept):
    config = Config(name="a", timezone="Europe/Berlin", percepts=[{"topic": "#", **percept}])
    data = payload if isinstance(payload, bytes) else payload.encode()
    message = config.reader.read(topic, data)
    return message.readings[0] if message else None


def outcome(logs, payload, kind, path=None, topic="t"):
    reading = read(payload, topic, belief="b(X)", fields={"X": {"type": kind, "path": path}})
    if reading is None:
        assert all(line["topic"] == topic and line["cause"] for line in logs)
        return REFUSED if logs else UNCHANGED
    return REMOVED if reading.args is None else to_python(reading.args[0])


@pytest.mark.parametrize(
    "case", [json.loads(line) for line in DEVICES], ids=lambda case: case["topic"]
)
def test_what_real_devices_send(case, logs):
    payload = case["payload"] if "payload" in case else bytes.fromhex(case["payload_hex"])
    found = outcome(logs, payload, case["type"], case.get("path"), case["topic"])
    assert found == case.get("expect", case["outcome"])
    assert (type(found) is bool) == (case["type"] == "bool")


@pytest.mark.parametrize(
    ("kind", "payload", "expected"),
    [
        *[("number", text, 21.5) for text in (" 21.5\r\n", "+21,50", '"21.5"', "2.15E1")],
        *[("number", text, 1234.5) for text in ("1,234.5", "1.234,5", "1 234,5", "1234,500")],
        *[("number", text, REMOVED) for text in ("", "NaN", "-nan", "null", "None", "Unknown")],
        *[("number", text, REFUSED) for text in ("inf", "1e999", "1_0", "0x10", "255,140,100")],
        *[("number", text, REFUSED) for text in ("true", "21 apples", "-12,345", "9" * 5000)],
        ("number", "\N{MINUS SIGN}0,125", -0.125),
        ("bool", "Yes", True),
        ("bool", "0", False),
        ("bool", "unavailable", REMOVED),
        ("bool", "2", REFUSED),
        ("text", "unknown", "unknown"),
        ("text", "open\n", "open"),
        ("text", "007", "007"),
        ("text", 'x"); .stopMAS', 'x"); .stopMAS'),
        ("text", "", REMOVED),
        ("text", b"caf\xe9", REFUSED),
        ("json", '{"a": [1, null, true]}', {"a": [1, None, True]}),
        ("json", '["\\ud83d"]', REFUSED),
        ("json", "[" * 64 + "]" * 64, json.loads("[" * 64 + "]" * 64)),
        ("json", "[" * 65 + "]" * 65, REFUSED),
        ("json", "[" * 100_000, REFUSED),
        ("json", "{'a': 1}", REFUSED),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_whole_payload(kind, payload, expected, logs):
    assert outcome(logs, payload, kind) == expected


@pytest.mark.parametrize(
    ("kind", "path", "payload", "expected"),
    [
        ("number", "a", "", REMOVED),
        ("number", "a", '{"a": nan}', REMOVED),
        ("number", "a", '{"a": -inf}', REFUSED),
        ("number", "a", '{"a": 1, "b": -inf}', 1),
        ("number", "a", b'{"a": 1, "unit": "\xb0C"}', 1),
        ("number", "a", '{"a": 1} trailing', REFUSED),
        ("number", "a.b", '{"a": 5}', UNCHANGED),
        ("number", "a[-1]", '{"a": [1, 2]}', 2),
        ("text", "a[0]", '{"a": "text"}', UNCHANGED),
        ("text", "a", '{"a": "a nan here", "b": nan}', "a nan here"),
        ("text", "a", '{"a": 173}', "173"),
        ("text", "a", '{"a": ""}', REMOVED),
        ("text", "a", '{"a": "\\ud83d"}', REFUSED),
        ("text", "a", '{"a": {}}', REFUSED),
        ("number", "s[?id=='x'].v | [0]", '{"s": [{"id": "x", "v": 0}]}', 0),
        ("number", "s[?id=='x'].v | [0]", '{"s": [{"id": "x", "v": null}]}', REMOVED),
        ("number", "s[?id=='x'].v | [0]", '{"s": [{"id": "y", "v": 0}]}', UNCHANGED),
        ("number", "sum(a)", '{"a": "text"}', REFUSED),
        ("number", "sum(a)", '{"b": 1}', UNCHANGED),
    ],
)
def test_a_path_into_a_payload(kind, path, payload, expected, logs):
    assert outcome(logs, payload, kind, path) == expected


def test_devices_that_share_a_topic_are_told_apart_by_key():
    fields = {name: {"type": "number", "path": name.lower()} for name in ("Id", "T", "H")}
    percept = {"belief": "air(Id, inside, T, H)", "fields": fields, "key": "Id"}
    key = (7, struct("inside"))
    whole = read('{"id": 7, "t": 4, "h": 60}', **percept)
    assert (whole.key, whole.args) == (key, (*key, 4, 60))
    unknown = read('{"id": 7, "t": null}', **percept)
    assert (unknown.key, unknown.args) == (key, None)
    for payload in ('{"id": 7}', '{"id": 7, "t": 4}', '{"t": 4}', '{"id": null, "t": 4}', ""):
        assert read(payload, **percept) is None


@pytest.mark.parametrize("kind", ["event", "goal"])
def test_an_event_or_goal_needs_all_its_values(kind):
    percept = {kind: "press(how(A))", "fields": {"A": {"type": "bool", "path": "a"}}}
    assert read('{"a": "on"}', **percept).args == (struct("how", TRUE),)
    assert read('{"a": ""}', **percept) is read("{}", **percept) is None


def test_a_topic_variable_is_a_string_and_a_percept_without_fields_takes_any_payload():
    config = Config(name="a", percepts=[{"topic": "site/{Room}/#", "event": "seen(Room)"}])
    assert config.reader.read("site/12", b"\xff\xfe").readings[0].args == ("12",)


@pytest.mark.parametrize(
    "stamp",
    [
        *(1799907149 * 10**digits for digits in (0, 3, 6, 9)),
        "1799907149",
        "2027-01-14T06:12:29.000000001Z",
        "2027-01-14T08:12:29+0200",
        "2027-01-14 07:12:29",
        "2027-W02-4T07:12:29",
        "2027W024T061229Z",
        "2027-01-14T07:12:29+01:00:00",
        "2027-01-14,07:12:29",
        "1799907149,0",
        "20270114061229000Z",
        "2027.01.14 07:12:29",
        "07:12:29 14.01.27",
        "2027-01-14_07:12:29",
        "2027/01/14 07:12:29",
        "14.01.2027 07:12:29",
        "14/01/2027 07:12:29",
        "1/14/2027, 7:12:29 AM",
        "20270114T061229Z",
        "20270114071229",
        20270114071229,
        20270114071229000,
        "270114071229W",
        270114071229,
        "1.799907149e9",
        "Thu, 14 Jan 2027 06:12:29 GMT",
        "Thu Jan 14 07:12:29 CET 2027",
        "2027-01-14 08:12:29 GMT+2",
        "2027-01-14 07:12:29.000 +0100 CET",
        "2027-01-14T07:12:29+01:00[Europe/Berlin]",
        "Thu Jan 14 2027 07:12:29 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_devices_time(stamp):
    reading = read(json.dumps({"at": stamp}), event="ping", time="at")
    assert reading.stamp == (datetime.fromisoformat("2027-01-14T06:12:29Z").timestamp() * 1000,)


@pytest.mark.parametrize("stamp", ["01.02.2027 01:00", "01:00 01.02.2027", "Mon 1. 2. 2027 1:00"])
def test_a_date_with_dots_has_its_day_first(stamp):
    reading = read(json.dumps({"at": stamp}), event="ping", time="at")
    assert reading.stamp == (datetime.fromisoformat("2027-02-01T00:00Z").timestamp() * 1000,)


def test_a_local_time_in_the_repeated_hour_has_both_its_meanings():
    first, second = read('{"at": "2027-10-31T02:30:00"}', event="ping", time="at").stamp
    assert second - first == 3_600_000


def test_a_missing_time_is_no_time(logs):
    assert read("{}", event="ping", time="at").stamp == () and not logs


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        *((unset, "is not set") for unset in (0, -1, 81234, "1970-01-01T00:03:20", 946684812)),
        *((bad, "not a date") for bad in (None, "", "n/a", "0000-00-00 00:00:00", {}, "9" * 500)),
        (10**30, "not a time since 1970"),
        *((date, "day or its month first") for date in ("01/02/2027", "Mon 07:12 01/02/2027")),
        ("27-01-14 07:12:29", "day or its year first"),
        ("07:12:29", "no year"),
        ("2027-01-14 07:12:29 IST", "unknown time zone"),
    ],
)
def test_an_unset_or_unreadable_time_is_logged_and_does_not_cost_the_reading(logs, stamp, cause):
    assert read(json.dumps({"at": stamp}), event="ping", time="at").stamp == ()
    assert cause in logs[0]["cause"]


def test_any_two_filters_match_as_mqtt_says_and_are_subscribed_without_overlap():
    def paths(names, longest):
        return [path for n in range(1, longest + 1) for path in product(names, repeat=n)]

    filters = paths("ab+", 3) + [(*path, "#") for path in [(), *paths("ab+", 2)]] + [("$s", "+")]
    topics = ["/".join(path) for path in [*paths("abc", 4), ("$s", "a")]]
    matched = {f: {t for t in topics if topic_matches_sub("/".join(f), t)} for f in filters}
    trie = Trie()
    for levels in filters:
        trie.add(levels, levels)
    for topic in topics:
        assert sorted(trie.find(topic.split("/"))) == sorted(
            f for f in filters if topic in matched[f]
        )
    for left, right in product(filters, repeat=2):
        parts = [matched[tuple(text.split("/"))] for text in disjoint([left, right])]
        assert set().union(*parts) >= matched[left] | matched[right]
        assert len(parts) == (1 if matched[left] & matched[right] else 2)


@pytest.mark.parametrize(
    "text",
    [
        *("0", "-0", "-0.0", "1E2", "0.1", "1e999", "5e-324", "9007199254740993", "9" * 400),
        *("1.7976931348623157e308", "0." + "3" * 400, '{"a": 1, "b": 2, "a": 3}', "[[], {}, null]"),
        *(r'"\ud83d\ude00"', r'"\ud83d"', r'"\u0000"', '"\u00e9\x7f"', "[" * 64 + "]" * 64),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_clean_and_padded_json_are_read_alike(text):
    clean, padded = (Payload(data, 64) for data in (text.encode(), f"\ufeff{text}\0".encode()))
    assert repr(clean.document()) == repr(padded.document()) == repr(json.loads(text))


def test_a_message_leaves_nothing_behind_for_the_next_on_its_topic():
    fields = {name: {"type": "number", "path": name.lower()} for name in ("Id", "T")}
    entry = {"topic": "{Room}", "belief": "t(Room, Id, T)", "key": ["Id"], "fields": fields}
    reader = Config(name="a", percepts=[entry]).reader
    assert reader.read("hall", b'{"id": 1, "t": 5}').readings[0].args == ("hall", 1, 5)
    assert reader.read("hall", b'{"t": null}') is None
    reader.use([])
    assert reader.read("hall", b'{"id": 1, "t": 5}') is None
