"""The same convolution through spconv, which finds the neighbours itself. Importing this module loads spconv."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from cityseg_cli.errors import CitysegError

try:
    with warnings.catch_warnings(action="ignore"):  # about its own use of torch's older calls
        from spconv.cppconstants import CPU_ONLY_BUILD
        from spconv.pytorch import ConvAlgo, SparseConvTensor, SubMConv3d, ops
except ImportError as error:
    raise CitysegError(
        '--conv spconv needs spconv. Install it with: pip install ".[spconv]", or ".[spconv-cuda]" for a GPU.'
    ) from error

logging.getLogger("torch.fx._symbolic_trace").setLevel(logging.ERROR)  # another notice of an older call
if not torch.cuda.is_available():  # the backward pass of spconv 2.3 asks for a CUDA stream even on a CPU
    ops.get_current_stream = lambda: 0

_PAIRS = WeakTensorKeyDictionary()  # by a level's cells, what its first convolution found


def _on_one_thread(function: Callable[..., Any]) -> Callable[..., Any]:
    """On several threads, spconv 2.3's CPU convolution sometimes gives wrong sums."""

    def run(features: Tensor, *arguments: Any, **keywords: Any) -> Any:
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if features.is_cpu else threads)
        try:
            return function(features, *arguments, **keywords)
        finally:
            torch.set_num_threads(threads)

    return run


ops.indice_conv, ops.indice_conv_backward = map(_on_one_thread, (ops.indice_conv, ops.indice_conv_backward))


def convolve(x: Tensor, weight: Tensor, samples: Tensor, cells: Tensor) -> Tensor:
    """In float32, since spconv has no bf16."""
    if x.is_cuda and CPU_ONLY_BUILD:
        raise CitysegError("This spconv is built for the CPU. Install spconv-cu126 in its place, or use --device cpu.")
    _, inputs, outputs = weight.shape
    with torch.device("meta"):
        algorithm = ConvAlgo.Native if x.is_cpu else None
        layer = SubMConv3d(inputs, outputs, 3, bias=False, indice_key="level", algo=algorithm)
    filters = weight.permute(2, 0, 1).reshape(outputs, 3, 3, 3, inputs).contiguous()
    indices = torch.cat([samples[:, None], cells - cells.amin(0)], 1).int()
    count, *shape = (indices.amax(0) + 1).tolist()
    sparse = SparseConvTensor(x.float(), indices, shape, count, indice_dict=_PAIRS.get(cells))
    with torch.autocast(x.device.type, enabled=False):
        out = torch.func.functional_call(layer, {"weight": filters}, sparse)
    _PAIRS[cells] = out.indice_dict
    return out.features
