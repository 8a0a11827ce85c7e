"""LangGraph's side of ``steps.py``: prints the seconds for each shape, in its own environment."""

import asyncio
import json
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    value: int
    target: int


def increment(state: State) -> dict:
    return {"value": state["value"] + 1}


def route(state: State) -> str:
    return "increment" if state["value"] < state["target"] else END


async def increment_async(state: State) -> dict:
    return increment(state)


async def route_async(state: State) -> str:
    return route(state)


def build(saver, node, router):
    graph = StateGraph(State)
    graph.add_node("increment", node)
    graph.add_edge(START, "increment")
    graph.add_conditional_edges("increment", router)
    return graph.compile(checkpointer=saver)


def call(steps: int) -> dict:
    config = {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": steps + 10}
    return {"input": {"value": 0, "target": steps}, "config": config, "durability": "sync"}


def with_threads(shapes):
    with SqliteSaver.from_conn_string("threads.sqlite") as saver:
        graph = build(saver, increment, route)
        for runs, steps in shapes:
            began = time.perf_counter()
            with ThreadPoolExecutor(runs) as pool:
                ends = [pool.submit(graph.invoke, **call(steps)) for _ in range(runs)]
            assert all(end.result()["value"] == steps for end in ends)
            yield time.perf_counter() - began


async def with_asyncio(shapes):
    seconds = []
    async with AsyncSqliteSaver.from_conn_string("asyncio.sqlite") as saver:
        graph = build(saver, increment_async, route_async)
        for runs, steps in shapes:
            began = time.perf_counter()
            ends = await asyncio.gather(*(graph.ainvoke(**call(steps)) for _ in range(runs)))
            assert all(end["value"] == steps for end in ends)
            seconds.append(time.perf_counter() - began)
    return seconds


if __name__ == "__main__":
    shapes = json.loads(sys.argv[1])
    print(json.dumps(list(map(min, with_threads(shapes), asyncio.run(with_asyncio(shapes))))))
