"""The driver of a Python kernel. It knows no answers and judges nothing."""

import contextlib
import importlib
import inspect
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import blame, clock, construction, launches, placement, tritons
from .arguments import Slot, Template
from .binding import Binding
from .channel import Channel
from .extensions import Extensions
from .guards import Bands, Guard
from .modules import UserFile
from .sizes import Sizes
from .statement import Statement
from .tensors import (
    DTYPES,
    address,
    dtype_name,
    fill,
    part,
    release_device_memory,
    results_of,
    start_gpu_early,
    tensors_in,
)
from .work import Meter, Part, Provenance

# A scout's sizes need far less of a GPU. It must not take more when it sizes a tensor by an output that nothing wrote.
SCOUT_MEMORY_SHARE = 0.03


class Driver:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        # Only imported where Triton has no GPU to run on.
        self.standin: Any = None
        self.has_interpreted = False
        self.note: str | None = None
        self.statement: Statement | None = None
        self.flush: torch.Tensor | None = None
        self.last_results: list[torch.Tensor] = []
        self.region_count = 0

    def explain(self, error: BaseException) -> blame.Trouble:
        return blame.explain(error, self.file.path, self.file.name)

    def load_kernel(
        self, kernel: Any, problem: Any, role: str, device: str, nvcc: str | None, ascend_python: str | None
    ) -> dict[str, Any]:
        self.file = UserFile(**kernel)
        self.role = role
        # They would stand in a failure among the kernel's own prints.
        warnings.simplefilter("ignore")
        if device == "cuda":
            start_gpu_early()
        if role == "compile":
            # This takes seconds, which can pass while the GPU starts.
            importlib.import_module("torch._inductor.compile_fx")
        # A baseline runs with torch's own defaults, which let convolutions use TF32.
        torch.backends.cudnn.allow_tf32 = role != "candidate"
        extensions = Extensions(self.file, self.channel, nvcc, has_gpu=device == "cuda")
        tritons.watch(self.channel.compiling, self.channel.tick)
        # Torch's compiler asks whether there is a GPU, and must hear the truth.
        if role != "compile" and (standin := sys.modules.get(f"{__package__}.standin")):
            self.standin = standin
            standin.install(ascend_python)
        if problem:
            self.statement = Statement(UserFile(**problem))
            self.statement.resize({}, device)
        with self.running():
            self.entry = self.import_entry()
        is_for_cpu = extensions.are_all_for_cpu() and not tritons.has_kernels()
        self.device = "cpu" if is_for_cpu else device
        if is_for_cpu or (role != "candidate" and not tritons.has_kernels()):
            # Code that really runs on the CPU must not hear that it is on a GPU, nor be timed with that pretence.
            self.standin = None
        triton = "unused"
        if tritons.has_kernels():
            triton = "interpreted" if self.standin else "compiled"
        return {"fills": self.fills, "is_on_gpu": self.device == "cuda", "triton": triton}

    def import_entry(self) -> Any:
        self.fills = False
        if self.role in ("eager", "compile") and self.statement:
            return None
        namespace = vars(self.file.new_module("kernel_under_test"))
        # KernelBench runs a solution in its problem's namespace, and solutions extend `Model`.
        if self.statement:
            namespace.update(self.statement.lend())
        self.file.execute(self.file.parse(), namespace)
        for name in [self.file.entry] if self.file.entry else ["ModelNew", "kernel"]:
            if callable(namespace.get(name)) and not tritons.is_kernel(namespace[name]):
                # A fixture has no Python reference to be called as, so its functions take the outputs.
                takes_outputs = not self.file.entry or not self.statement
                self.fills = takes_outputs and name != "ModelNew" and not inspect.isclass(namespace[name])
                return namespace[name]
        wanted = f"`{self.file.entry}`" if self.file.entry else "the class `ModelNew` or the function `kernel`"
        problem = f"the file does not define {wanted}"
        if tritons.is_kernel(namespace.get(name)):
            problem = f"`{name}` is a Triton kernel, and the judge calls the Python function that launches it"
        raise blame.Trouble("incomplete", problem + self.file.suggest_entries(namespace))

    @contextlib.contextmanager
    def running(self, is_rehearsal: bool = False) -> Iterator[None]:
        """Surrounds the kernel's own code. What the stand-in saw counts even if that code caught the exception."""
        if not self.standin:
            yield
            return
        try:
            with self.standin.rehearsing() if is_rehearsal else self.standin.running():
                yield
        except BaseException:
            self.raise_findings(has_failed=True)
            raise
        self.raise_findings(has_failed=False)

    def raise_findings(self, has_failed: bool) -> None:
        report = self.standin.take_report()
        self.has_interpreted |= report.launches > 0
        if report.note and not self.note:
            self.note = report.note.replace(self.file.path, self.file.name)
        if report.violation:
            check, message = report.violation
            raise blame.Trouble("violation", message.replace(self.file.path, self.file.name), check)
        # A kernel may try one launch, and go on to another that fits.
        if report.rejected and (has_failed or not report.launches):
            raise blame.Trouble("rejected", report.rejected.replace(self.file.path, self.file.name))
        if report.gap:
            raise blame.Trouble("unrunnable", report.gap.replace(self.file.path, self.file.name))

    def allocate(self, lengths: list[int]) -> None:
        was_large = sum(map(len, self.channel.buffers)) > len(self.channel.window)
        self.channel.buffers.clear()
        self.last_results = []
        vars(self).pop("binding", None)
        vars(self).pop("bind_again", None)
        if was_large:
            release_device_memory()
        self.channel.buffers += [torch.empty(length, dtype=torch.uint8, device=self.device) for length in lengths]
        self.region_count = len(lengths)

    def fill(self, buffer: int, offset: int, length: int, pattern: int) -> None:
        fill(self.channel.buffers[buffer][offset : offset + length], pattern)

    def bind_python(self, signature: Any, width: int, overwrites: bool, turn: int | None) -> dict[str, Any]:
        tritons.take_turn(turn)
        template = self.prepare(signature, self.device)
        regions = [
            part(buffer, width, region["bytes"], dtype)
            for buffer, region, dtype in zip(
                self.channel.buffers, signature["regions"], dtypes_of(signature, template), strict=False
            )
        ]
        self.bind_again: Callable[[], Binding] = lambda: self.bind(
            signature, template, regions, self.device, overwrites
        )
        with self.running():
            self.binding = self.bind_again()
        return {"has_own_values": self.binding.parameters.has_own_values}

    def prepare(self, signature: Any, device: str) -> Template | None:
        if self.statement:
            self.statement.resize(signature["dims"], device)
        # The arguments may be of classes that the problem defines, so they are read after it has run.
        return Template.decode(signature["template"]) if signature["template"] else None

    def bind(self, signature: Any, template: Template | None, regions: Any, device: str, overwrites: bool) -> Binding:
        roles = [region["role"] for region in signature["regions"]]
        binding = Binding(regions, roles, [Slot(**slot) for slot in signature["slots"]])
        if self.fills:
            binding.bind_filling(self.entry, list(signature["dims"].values()))
        else:
            binding.bind_returning(self.instantiate(device, template), template, overwrites)
        if self.role == "compile":
            binding.function = torch.compile(binding.function, dynamic=False)
        return binding

    def instantiate(self, device: str, template: Template | None) -> Any:
        if self.statement:
            cast = template.cast if template else None
            function = self.statement.instantiate(self.entry or self.statement.entry(), device, cast)
        else:
            function = self.entry
            if inspect.isclass(function):
                function = construction.build(function, []).to(device)
        if isinstance(function, torch.nn.Module):
            construction.turn_off_dropout(function)
            if template and template.leaves_training:
                construction.leave_training(function)
        return function

    def delay(self, cycles: int) -> None:
        torch.cuda._sleep(cycles)

    def repeat(self) -> None:
        """A call that nothing watches."""
        with self.unwatched():
            self.binding.forward()
        if self.device == "cuda":
            clock.synchronize()

    @contextlib.contextmanager
    def unwatched(self) -> Iterator[None]:
        del self.channel.buffers[self.region_count :]
        self.last_results = []
        if self.standin:
            self.standin.sanitize(False)
        try:
            with self.running():
                yield
        finally:
            if self.standin:
                self.standin.sanitize(True)

    def call(self, bands: Any, traces: bool, turn: int | None) -> dict[str, Any]:
        del self.channel.buffers[self.region_count :]
        if turn is not None:
            tritons.take_turn(turn)
        tritons.state.configurations.clear()
        if traces:
            # A model that has been called may hold tensors of which we cannot tell who wrote them.
            with self.running():
                self.binding = self.bind_again()
        binding = self.binding
        binding.parameters.load()
        guard, meter = Guard(Bands(**bands)), Meter()
        provenance = Provenance([*binding.regions, *construction.held_tensors(binding.function)]) if traces else None
        threads = threading.enumerate()
        torch.manual_seed(placement.SEED)
        returned, gradients = self.run_watched(guard, provenance or meter)
        results = [] if self.fills else results_of(returned)
        written = [*tensors_in([results, gradients]), *binding.named("output").values()]
        is_late = self.device == "cuda" and clock.is_written_late(written)
        own_part = None
        if provenance:
            own_part = max(map(provenance.part_in, written or binding.regions), default=Part.NONE).name.lower()
        binding.parameters.save()
        return {
            "is_late": is_late,
            "has_late_thread": self.role == "candidate" and clock.has_late_thread(threads),
            "reuses_result": self.reuses_result(tensors_in(results)),
            "results": [self.offer(result) for result in results],
            "gradients": {slot: self.offer(gradient) for slot, gradient in gradients.items()},
            "allocations": guard.allocations,
            "bands": self.channel.offer(guard.collect()),
            "profile": meter.summary(),
            "own_part": own_part,
            "has_interpreted": self.has_interpreted,
            "note": self.note,
        }

    def run_watched(self, guard: Guard, watcher: Any) -> tuple[Any, dict[int, torch.Tensor | None]]:
        binding = self.binding
        outer: Any = guard
        if self.role != "candidate":
            # Torch's compiler stands aside when anything watches, and a baseline needs only its values checked.
            outer = self.channel.compiling()
            watcher = contextlib.nullcontext()
        with self.running(), outer:
            with watcher:
                returned = binding.forward()
            return returned, binding.backward(returned) if binding.named("cotangent") else {}

    def reuses_result(self, results: list[torch.Tensor]) -> bool:
        """Whether a result lies in the memory of the last call's, which the caller still holds."""
        given = {
            address(tensor) for tensor in [*self.binding.regions, *construction.state(self.binding.function).values()]
        }
        own = [result for result in results if address(result) not in given and result.numel()]
        held = {result.untyped_storage().data_ptr() for result in self.last_results}
        # A large result is not held, since two may not fit.
        self.last_results = [each for each in own if each.untyped_storage().nbytes() <= len(self.channel.window)]
        return any(result.untyped_storage().data_ptr() in held for result in own)

    def offer(self, result: Any) -> dict[str, Any]:
        # A subclass could compute its values only when they are read.
        if type(result) not in (torch.Tensor, torch.nn.Parameter):
            return {"other": type(result).__name__}
        layout = {"dtype": dtype_name(result.dtype), "shape": list(result.shape)}
        return {"tensor": {"layout": layout, "buffer": self.channel.offer(result)}}

    @contextlib.contextmanager
    def timed_pass(self, is_backward: bool) -> Iterator[Callable[[], Any]]:
        """Gives one pass to call, with all that must come before it done."""
        binding = self.binding
        # The layers that a kernel leaves to torch are timed as the baseline's are.
        with self.unwatched(), torch.backends.cudnn.flags(enabled=True, benchmark=torch.backends.cudnn.benchmark):
            returned = binding.forward() if is_backward else None
            yield (lambda: binding.backward(returned)) if is_backward else binding.forward

    def time(self, flush_bytes: int, flushes: int, is_backward: bool) -> dict[str, float]:
        if self.device == "cuda" and self.flush is None:
            self.flush = torch.empty(flush_bytes, dtype=torch.uint8, device="cuda")
        with self.timed_pass(is_backward) as action:
            if self.flush is None:
                return clock.time_on_host(action)
            return clock.time_on_gpu(action, self.flush, flushes)

    def trace(self, flush_bytes: int, flushes: int, is_backward: bool) -> list[dict[str, Any]]:
        # One flush is enough here, since these times do not take in the gaps that Python leaves.
        assert self.flush is not None
        with self.timed_pass(is_backward) as action:
            self.flush.zero_()
            return launches.tracer().trace(action)

    def profile(self, is_backward: bool) -> None:
        # The first call compiles and tunes.
        with self.timed_pass(is_backward) as action:
            action()
        with self.timed_pass(is_backward) as action, torch.cuda.profiler.profile():
            action()
            clock.synchronize()

    def describe_gpu(self) -> dict[str, Any]:
        return launches.describe_gpu()

    def list_configurations(self) -> list[str]:
        return tritons.recent_configurations()

    def list_winners(self) -> list[str]:
        return tritons.list_winners()

    def scout(self, winners: list[str]) -> None:
        torch.cuda.set_per_process_memory_fraction(SCOUT_MEMORY_SHARE)
        tritons.scout(winners)

    def list_modules(self) -> list[str]:
        # `getattr` would wake a lazy module.
        files = [inspect.getattr_static(module, "__file__", None) for module in list(sys.modules.values())]
        return [file for file in files if isinstance(file, str)]

    def assemble(self, dims: Sizes | None) -> list[dict[str, Any]]:
        from .standin.resources import assemble_launches

        with self.channel.compiling():
            return assemble_launches(self.repeat if dims is None else lambda: self.rehearse(dims))

    def rehearse(self, dims: Sizes) -> None:
        """Goes through one call at a size that is too large to interpret, with tensors that have no memory."""
        assert self.statement
        tritons.take_turn(0)
        self.statement.resize(dims, "meta")
        inputs = placement.make(self.statement.inputs, "meta")
        with self.running(is_rehearsal=True), torch.no_grad():
            self.instantiate("meta", None)(*inputs)


def dtypes_of(signature: Any, template: Template | None) -> list[torch.dtype]:
    # A type that torch lacks, such as four-bit integers, arrives packed in bytes.
    named = [DTYPES.get(region["dtype"], torch.uint8) for region in signature["regions"]]
    own = template.dtypes if template else []
    pairs = enumerate(zip(named, signature["regions"], strict=True))
    return [
        own[at] if at < len(own) and region["role"] in ("input", "parameter") else dtype
        for at, (dtype, region) in pairs
    ]
