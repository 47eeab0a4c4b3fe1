"""What the problem's side and the candidate's side both do with torch tensors."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import torch
from torch.utils._python_dispatch import TorchDispatchMode

DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "i8": torch.int8,
    "u8": torch.uint8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "bool": torch.bool,
}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
SEED = 1729


def layout(tensor: torch.Tensor) -> dict[str, Any]:
    if tensor.dtype not in NAMES:
        raise TypeError(f"tensors of {tensor.dtype} are not supported")
    return {"dtype": NAMES[tensor.dtype], "shape": list(tensor.shape)}


def write(tensor: torch.Tensor, file: BinaryIO) -> None:
    file.write(tensor.detach().contiguous().reshape(-1).view(torch.uint8).cpu().numpy().data)


def flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from flatten(item)
    else:
        yield value


def state(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor for name, tensor in model.state_dict().items() if tensor.is_floating_point()}


def build(model_class: Callable[..., torch.nn.Module], arguments: list[Any]) -> torch.nn.Module:
    """Makes a model as KernelBench does, in training mode, but with no dropout, which no reference could match."""
    torch.manual_seed(SEED)
    model = model_class(*arguments)
    for module in model.modules():
        if "Dropout" in type(module).__name__:
            module.eval()
    return model


class Recorder(TorchDispatchMode):
    """Notes each torch operator that runs, with the size of its largest argument."""

    def __init__(self) -> None:
        super().__init__()
        self.operators: dict[str, int] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # Otherwise the first operator imports torch's compiler, which takes seconds.
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.namespace == "aten":
            name = func.overloadpacket.__name__
            sizes = [value.numel() for value in flatten(args) if isinstance(value, torch.Tensor)]
            self.operators[name] = max([self.operators.get(name, 0), *sizes])
        return func(*args, **(kwargs or {}))
