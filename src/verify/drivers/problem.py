"""Runs a KernelBench problem: finds sizes that it accepts, draws inputs, and computes `Model` in two precisions."""

import ast
import base64
import copy
import inspect
import json
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import torch
from tensors import SEED, Recorder, build, flatten, layout, state, write

Sizes = dict[str, int]
Draw = Callable[..., torch.Tensor]


class Problem:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        self.integers: Sizes = {}
        self.load({})

    def load(self, sizes: Sizes) -> dict[str, Any]:
        """Executes the file with some of its module-level integers replaced, so that what derives from them follows."""
        tree = ast.parse(self.text, self.name)
        for statement in tree.body:
            if isinstance(statement, ast.Assign):
                statement.value = self.replace(ast.unparse(statement.targets[0]), statement.value, sizes)
        namespace: dict[str, Any] = {"__name__": "problem"}
        exec(compile(ast.fix_missing_locations(tree), self.name, "exec"), namespace)
        return namespace

    def replace(self, name: str, value: ast.expr, sizes: Sizes) -> ast.expr:
        if isinstance(value, (ast.Tuple, ast.List)):
            names = name.strip("()").split(", ")
            if len(names) != len(value.elts) or "," not in name:
                names = [f"{name}_{index}" for index in range(len(value.elts))]
            value.elts = [self.replace(name, item, sizes) for name, item in zip(names, value.elts, strict=True)]
        elif name.isidentifier() and all(
            isinstance(n, (ast.Constant, ast.BinOp, ast.operator)) for n in ast.walk(value)
        ):
            number = eval(compile(ast.Expression(value), self.name, "eval"))
            if type(number) is int and number > 0:
                self.integers[name] = number
                return ast.Constant(sizes.get(name, number))
        return value

    def shapes(self, sizes: Sizes) -> tuple[list[torch.Size], list[torch.Size]]:
        """The shapes of the inputs and of the parameters, found without making them."""
        with torch.device("meta"):
            namespace = self.load(sizes)
            inputs = [value.shape for value in namespace["get_inputs"]() if isinstance(value, torch.Tensor)]
            model = namespace["Model"](*namespace["get_init_inputs"]())
            return inputs, [parameter.shape for parameter in model.parameters()]

    def elements(self, sizes: Sizes) -> int:
        return sum(shape.numel() for shapes in self.shapes(sizes) for shape in shapes)

    def doubling(self, name: str) -> Iterator[tuple[bool, int]]:
        """Each axis that an integer sizes, with whether it is an input's."""
        with suppress(Exception):
            before, after = self.shapes({}), self.shapes({name: 2 * self.integers[name]})
            for is_input, olds, news in zip((True, False), before, after, strict=True):
                for old, new in zip(olds, news, strict=False):
                    yield from ((is_input, axis) for axis, size in enumerate(old) if new[axis] != size)

    def size_names(self) -> Sizes:
        """The integers that size an input, and the large ones that size a parameter, unlike a kernel's width."""
        integers = list(self.integers.items())
        return {
            name: size for name, size in integers if any(is_input or size > 32 for is_input, _ in self.doubling(name))
        }

    def accepts(self, sizes: Sizes, device: str) -> bool:
        try:
            with torch.device(device):
                namespace = self.load(sizes)
                outputs = build(namespace["Model"], namespace["get_init_inputs"]())(*namespace["get_inputs"]())
            return all(output.numel() > 0 for output in flatten(outputs))
        except Exception as error:
            # Some operators cannot run on shapes alone.
            return device == "meta" and "meta" in str(error).lower()

    def shrink(self, sizes: Sizes, budget: int, kept: str | None = None) -> Sizes:
        movable = set(sizes) - {kept}
        while movable and self.elements(sizes) > budget:
            name = max(sorted(movable), key=sizes.__getitem__)
            alone = {**sizes, name: sizes[name] // 2}
            together = {other: size // 2 if size == sizes[name] else size for other, size in sizes.items()}
            smaller = (each for each in (alone, together) if sizes[name] > 3 and self.accepts(each, "meta"))
            if (chosen := next(smaller, None)) is None:
                movable.remove(name)
            sizes = chosen or sizes
        return sizes

    def stretched(self, own: Sizes, reduced: Sizes, budget: int) -> list[Sizes]:
        """Shapes with one long axis. Reduced evenly, a row can fit one block, and a loop over blocks is never tried."""
        inner = [name for name in own if any(is_input and axis > 0 for is_input, axis in self.doubling(name))]
        lengths = {name: min(own[name], budget // 32 + 27) for name in sorted(inner, key=own.__getitem__)[-2:]}
        starts = {name: {**reduced, name: length} for name, length in lengths.items() if length > 2 * reduced[name]}
        shapes = [
            self.shrink(start, budget // 2, name) for name, start in starts.items() if self.accepts(start, "meta")
        ]
        return [shape for shape in shapes if self.elements(shape) <= budget and self.accepts(shape, "cpu")]

    def variants(self, sizes: Sizes) -> list[Sizes]:
        """An odd shape below the given one and one above it, each changing as many sizes as `Model` allows."""
        found: list[Sizes] = []
        for eighths, more in ((5, 0), (8, 2)):
            wanted = {name: (size * eighths // 8 + more + 2 * at) | 1 for at, (name, size) in enumerate(sizes.items())}
            if not self.accepts(wanted, "cpu"):
                so_far = sizes
                for name, size in sizes.items():
                    tied = {other: wanted[name] for other in sizes if sizes[other] == size}
                    changes = ({**so_far, **change} for change in ({name: wanted[name]}, tied))
                    so_far = next((each for each in changes if self.accepts(each, "cpu")), so_far)
                wanted = so_far
            if wanted != sizes and wanted not in found:
                found.append(wanted)
        return found


@contextmanager
def drawing(transform: Callable[[Draw], Draw]) -> Iterator[None]:
    """Changes what `get_inputs` draws, and keeps what it then does with it, such as making a matrix triangular."""
    originals = torch.rand, torch.randn
    torch.rand, torch.randn = map(transform, originals)
    try:
        yield
    finally:
        torch.rand, torch.randn = originals


def transform(kind: str, is_signed: bool) -> Callable[[Draw], Draw]:
    normal = torch.randn
    scale, shift = {"large": (100, 0), "small": (0.001, 0), "negative": (1, -4)}.get(kind, (1, 0))

    def change(own: Draw) -> Draw:
        draw = normal if kind in ("signed", "negative") or (is_signed and kind != "given") else own
        return lambda *args, **kwargs: draw(*args, **kwargs).mul_(scale).add_(shift)

    return change


def randomise(model: torch.nn.Module) -> None:
    """Weights of one and biases of zero would hide a kernel that ignores them."""
    trained = dict(model.named_parameters())
    for name, tensor in state(model).items():
        if tensor.numel() and (name in trained or "running_" in name) and tensor.min() == tensor.max():
            noise = torch.rand_like(tensor) - 0.5
            tensor.copy_(noise if tensor.max() == 0 else tensor * (1 + noise))


def compute(model: torch.nn.Module, inputs: list[Any], device: str, is_exact: bool) -> list[torch.Tensor]:
    def prepare(value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        return value.to(device, torch.float64 if is_exact and value.is_floating_point() else value.dtype, copy=True)

    model = copy.deepcopy(model).to(device)
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64 if is_exact else default)
    try:
        outputs = (model.double() if is_exact else model)(*map(prepare, inputs))
    finally:
        torch.set_default_dtype(default)
    return [each.double() if is_exact and each.is_floating_point() else each for each in flatten(outputs)]


def prepare_case(problem: Problem, sizes: Sizes, kinds: list[str], job: Any, data: BinaryIO) -> dict[str, Any]:
    namespace = problem.load(sizes)
    torch.manual_seed(SEED)
    init_arguments = namespace["get_init_inputs"]()
    model = build(namespace["Model"], init_arguments)
    randomise(model)
    device, is_signed = "cpu", False
    trials: list[tuple[str, int]] = []
    for kind in kinds:
        draws = 0
        while True:
            with drawing(transform(kind, is_signed)):
                inputs = namespace["get_inputs"]()
            tensors = [value for value in inputs if isinstance(value, torch.Tensor)]
            if sum(tensor.numel() for tensor in tensors) > 1 << 24 and torch.cuda.is_available():
                device = "cuda"
            try:
                exact, rounded = compute(model, inputs, device, True), compute(model, inputs, device, False)
            except Exception:
                if not trials:
                    raise
                break  # The operator refuses such inputs.
            if draws == 0:
                given, outputs = (inputs, tensors), rounded
                for tensor in [*tensors, *state(model).values()]:
                    write(tensor, data)
            for pair in zip(exact, rounded, strict=True):
                write(pair[0], data)
                write(pair[1], data)
            is_signed |= kind == "signed" and all(bool(each.isfinite().all()) for each in exact)
            draws += 1
            if draws == job["draws"] or len(kinds) == 1 or min(each.numel() for each in exact) >= job["few"]:
                break
        trials += [(kind, draws)] if draws else []

    names = [*inspect.signature(model.forward).parameters, *(f"input{at}" for at in range(len(given[0])))]
    slots = [
        (name, "input", each) for name, each in zip(names, given[0], strict=False) if isinstance(each, torch.Tensor)
    ]
    slots += [(name, "parameter", each) for name, each in state(model).items()]
    slots += [(f"output{at if len(outputs) > 1 else ''}", "output", each) for at, each in enumerate(outputs)]
    # `...` marks the place of each tensor among the arguments of `forward`.
    arguments = init_arguments, [... if isinstance(value, torch.Tensor) else value for value in given[0]]
    return {
        "dims": sizes,
        "slots": [{"name": name, "role": role, **layout(tensor)} for name, role, tensor in slots],
        "arguments": base64.b64encode(pickle.dumps(arguments)).decode(),
        "trials": trials,
    }


@torch.no_grad()
def run(job: Any) -> None:
    torch.backends.cudnn.allow_tf32 = False
    # Bytecode is dated to the second, so it would hide a quick edit of a module that the problem imports.
    sys.dont_write_bytecode = True
    problem = Problem(job["name"], job["text"])
    own = problem.size_names()
    if unknown := set(job["dims"]) - set(own):
        raise ValueError(f"it has no size named {min(unknown)}; its sizes are {', '.join(own)}")
    if job["first"] is None:
        return  # Only the names of the sizes were to be checked.
    sizes = problem.shrink(own, job["budget"]) if job["budget"] else {**own, **job["dims"]}
    variants = problem.variants(sizes) if job["others"] else []
    notes = []
    if job["budget"] and sizes != own:
        variants += problem.stretched(own, sizes, job["budget"])
        checked = "; ".join(" ".join(f"{name}={size}" for name, size in each.items()) for each in [sizes, *variants])
        notes.append(f"the problem is large, so it was checked at reduced sizes ({checked}); timing checks its own")
    if job["others"] and not variants:
        notes.append("the problem accepts no other sizes, so only its own shape was checked")
    with Path("suite.data").open("wb") as data:
        cases = [prepare_case(problem, sizes, job["first"], job, data)]
        cases += [prepare_case(problem, variant, job["others"], job, data) for variant in variants]
    recorder = Recorder()
    if len(job["first"]) > 1:
        namespace = problem.load(sizes)
        model, inputs = build(namespace["Model"], namespace["get_init_inputs"]()), namespace["get_inputs"]()
        with recorder:
            model(*inputs)
    Path("suite.json").write_text(json.dumps({"cases": cases, "notes": notes, "operators": list(recorder.operators)}))
