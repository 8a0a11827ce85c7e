"""The compiler from plans to Python.

An interpreter that walked a plan's terms would copy the plan for each event, and unify every
variable. Most of that can be decided from the plan's text, so it is decided once, when the plan is
first tried, and the plan becomes Python functions:

- ``match`` takes an event, and proves the trigger and the context. It returns the values of the
  plan's variables as a list, or None if the plan is not applicable.
- The body becomes numbered steps. It is not one function or generator, because an intention must
  be stored between any two slices, and Python's own frames cannot be. A step's number and the list
  of variables can.

A step only computes. To change a belief, post a goal or act, it calls a method of the interpreter,
so the semantics of those stay in ``runtime/``.

Each of ``emitter`` (terms), ``conditions``, ``subqueries`` and ``statements`` extends the one
before it, and ``code`` puts their work together. The generated code calls ``support``,
``bound_calls``, ``lookups`` and ``aggregates``.

Constants go in by reference, never as source text. So no string in a plan, which may come from a
model or from another agent, can become Python code. And plans that differ only in their constants
usually have the same source, which Python compiles once.
"""

from volition.plans.compiler.code import Code, compile_plan
from volition.plans.compiler.support import SELF, with_source

__all__ = ["SELF", "Code", "compile_plan", "with_source"]
