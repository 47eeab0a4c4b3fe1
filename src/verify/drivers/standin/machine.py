"""Runs a batch of programs in step, each operation once for all of them.

Where programs take different paths, each path is run with a mask of those that are on it, and the results are merged.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import accesses, arithmetic, assembly, lanes, reductions, shapes
from .arithmetic import Handler, select
from .chip import Chip
from .formats import Array, spread
from .ir import Block, Operation, Program
from .memory import Memory
from .report import Fault, Unsupported

# These order threads or launches, or advise the compiler, and change no value.
WITHOUT_EFFECT = (
    "gpu.barrier",
    "ttg.barrier",
    "tt.grid_dependency_launch_dependents",
    "tt.grid_dependency_wait",
    "llvm.intr.assume",
    "annotation.mark",
    "tt.print",
)
# A loop whose state has stood still for this many rounds is waiting for another program.
MOST_IDLE_ROUNDS = 1000


class Machine:
    # A rehearsal replaces these, since it has no data.
    read = staticmethod(lanes.read)
    write = staticmethod(lanes.write)
    modify = staticmethod(lanes.modify)

    def __init__(self, chip: Chip, program: Program, grid: tuple[int, ...], memory: Memory) -> None:
        self.chip = chip
        self.program = program
        self.grid = grid
        self.memory = memory
        self.values: dict[str, Array] = {}
        # The position in the grid of each program of the batch, with the first axis running fastest.
        self.programs: Array = None
        # Which of them are on the current path, or None for all.
        self.active: Array = None
        own: dict[str, Handler] = {
            "scf.for": self.run_for,
            "scf.if": self.run_if,
            "scf.while": self.run_while,
            "tt.call": self.call,
            "tt.assert": self.check,
            "tt.get_program_id": self.program_id,
            "tt.get_num_programs": self.program_count,
        }
        bound = {**reductions.HANDLERS, **accesses.HANDLERS}
        self.handlers: dict[str, Handler] = {
            **arithmetic.HANDLERS,
            **shapes.HANDLERS,
            "tt.elementwise_inline_asm": assembly.run,
            **{name: functools.partial(handler, self) for name, handler in bound.items()},
            **dict.fromkeys(WITHOUT_EFFECT, lambda *_: []),
            **own,
        }

    def run(self, programs: Array, arguments: list[Array]) -> None:
        self.programs = programs
        self.memory.is_synchronised = False
        self.run_region(self.program.kernel.regions[0], arguments)

    def run_block(self, block: Block, arguments: list[Array]) -> list[Array]:
        """Runs a block, and gives the operands of the operation that ends it."""
        values = self.values
        values.update(zip(block.arguments, arguments))
        for operation in block.operations[:-1]:
            try:
                results = self.run_operation(operation, [values[name] for name in operation.operands])
            except (Fault, Unsupported) as error:
                vars(error).setdefault("operation", operation)
                raise
            if type(results) is list:
                values.update(zip(operation.results, results))
            else:
                values[operation.results[0]] = results
            for name in operation.last_uses:
                del values[name]
        return [values[name] for name in block.operations[-1].operands]

    def run_operation(self, operation: Operation, operands: list[Array]) -> Any:
        handler = self.handlers.get(operation.name)
        if handler is None:
            raise Unsupported(f"the stand-in lacks the operation `{operation.name}`")
        return handler(operation, *operands)

    def run_region(self, blocks: list[Block], arguments: list[Array]) -> list[Array]:
        if len(blocks) <= 1:
            return self.run_block(blocks[0], arguments) if blocks else []
        # An early `return` leaves plain branches. The blocks are in order, so no one comes to one after it has run.
        everyone = np.ones(1, np.bool_) if self.active is None else self.active
        arrivals = {blocks[0].label: (everyone, arguments)}
        for block in blocks:
            if block.label not in arrivals:
                continue
            mask, arguments = arrivals[block.label]
            with self.only(mask):
                operands = self.run_block(block, arguments)
            for label, taken, passed in self.branches(block.operations[-1], mask, operands):
                if label in arrivals:
                    earlier, others = arrivals[label]
                    arrivals[label] = (earlier | taken, self.merge(taken, passed, others))
                elif taken.any():
                    arrivals[label] = (taken, passed)
        return arrivals["return"][1]

    def branches(self, ending: Operation, mask: Array, operands: list[Array]) -> list[tuple[str, Array, list[Array]]]:
        """Where the programs go from the end of a block: each label, with who goes there and what they pass."""
        if ending.name != "cf.cond_br":
            return [(ending.targets[0] if ending.targets else "return", mask, operands)]
        condition, *passed = operands
        count = ending.numbers("operandSegmentSizes")[1]
        if_true, if_false = ending.targets
        return [(if_true, mask & condition, passed[:count]), (if_false, mask & ~condition, passed[count:])]

    @contextlib.contextmanager
    def only(self, mask: Array) -> Iterator[None]:
        outer = self.active
        self.active = None if mask is None or mask.all() else mask
        try:
            yield
        finally:
            self.active = outer

    def among_active(self, condition: Array) -> Array:
        return condition if self.active is None else condition & self.active

    def merge(self, mask: Array, chosen: list[Array], others: list[Array]) -> list[Array]:
        return chosen if mask.all() else [select(mask, new, old) for new, old in zip(chosen, others)]

    def run_if(self, operation: Operation, condition: Array) -> list[Array]:
        results = None
        for region, taken in zip(operation.regions, (condition, ~condition)):
            mask = self.among_active(taken)
            if mask.any():
                with self.only(mask):
                    yielded = self.run_region(region, [])
                results = yielded if results is None else self.merge(mask, yielded, results)
        assert results is not None
        return results

    def run_for(self, operation: Operation, start: Array, stop: Array, step: Array, *initial: Array) -> list[Array]:
        carried = list(initial)
        trips = self.count_trips(start, stop, step)
        for trip in range(int(trips.max())):
            carried = self.run_trip(operation, trips > trip, start + step * trip, carried)
        return carried

    def count_trips(self, start: Array, stop: Array, step: Array) -> Array:
        """The compiler turns a constant negative step round. Any other loop goes on while its index is below `stop`."""
        is_entered = self.among_active(start < stop)
        if (is_entered & (step <= 0)).any():
            raise Unsupported("the stand-in cannot run a loop whose step is not positive")
        return np.where(is_entered, -((start.astype(np.int64) - stop) // step), 0)

    def run_trip(self, operation: Operation, mask: Array, index: Array, carried: list[Array]) -> list[Array]:
        with self.only(mask):
            return self.merge(mask, self.run_region(operation.regions[0], [index, *carried]), carried)

    def run_while(self, operation: Operation, *initial: Array) -> list[Array]:
        carried = list(initial)
        mask = self.among_active(np.ones(1, np.bool_))
        results = None
        idle_rounds = 0
        while idle_rounds < MOST_IDLE_ROUNDS:
            writes = self.memory.writes
            with self.only(mask):
                condition, *passed = self.run_region(operation.regions[0], carried)
            results = passed if results is None else self.merge(mask, passed, results)
            mask = mask & condition
            if not mask.any():
                return results
            with self.only(mask):
                following = self.run_region(operation.regions[1], passed)
            is_idle = writes == self.memory.writes and all(map(np.array_equal, carried, following))
            idle_rounds = idle_rounds + 1 if is_idle else 0
            carried = following
        raise Unsupported("this loop waits for a program that the stand-in runs later, or for ever")

    def call(self, operation: Operation, *arguments: Array) -> list[Array]:
        function = self.program.functions[operation.text("callee")]
        return self.run_region(function.regions[0], list(arguments))

    def check(self, operation: Operation, condition: Array) -> list[Array]:
        holds = spread(condition, operation.operand_types[0].shape).reshape(len(condition), -1).all(axis=1)
        if self.among_active(~holds).any():
            raise Fault("assertion", f"an assertion fails on the device: {operation.text('message')}")
        return []

    def program_id(self, operation: Operation) -> Array:
        axis = operation.number("axis")
        ids = np.unravel_index(self.programs, self.grid, order="F")[axis].astype(np.int32)
        # What all programs share is then computed once.
        return ids[:1] if (ids == ids[0]).all() else ids

    def program_count(self, operation: Operation) -> Array:
        return np.array([self.grid[operation.number("axis")]], np.int32)
