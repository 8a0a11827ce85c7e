"""Plans to Python.

A plan becomes one function that matches its trigger and context, and one function for each step.
``emitter`` writes terms and conditions, ``statements`` lays out the steps, ``code`` puts them
together, and ``support`` is what the generated code calls. Constants go in by reference, never as
source text.
"""

from volition.plans.compiler.code import Code, compile_plan
from volition.plans.compiler.support import SELF, with_source

__all__ = ["SELF", "Code", "compile_plan", "with_source"]
