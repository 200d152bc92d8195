"""Tensors that report `cuda:0`, and the rules that a real device would hold them to."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

from qa_zoo.nested import map_tensors, tensors_in
from tests.pretend_cuda import cells

CUDA = torch.device("cuda", 0)
host_contacts = []  # the operations that copied between host and device, or made the host wait

_WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "unique_dim", "equal", "bincount"}
_CUDA_ONLY = {
    "_thnn_fused_lstm_cell": cells.lstm,
    "_thnn_fused_lstm_cell_backward_impl": cells.lstm_backward,
    "_thnn_fused_gru_cell": cells.gru,
    "_thnn_fused_gru_cell_backward": cells.gru_backward,
    "_softmax": lambda x, dim, widen: (x.float() if widen else x).softmax(dim),
    "_log_softmax": lambda x, dim, widen: (x.float() if widen else x).log_softmax(dim),
}


class OnDevice(torch.Tensor):
    """Wraps the CPU tensor `values_on_host`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        with torch.inference_mode(values.is_inference()):  # A view of a parameter is no inference tensor.
            tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=CUDA, **layout)
        tensor.values_on_host = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})

    def __repr__(self):
        return f"OnDevice({self.values_on_host})"

    def __reduce_ex__(self, protocol):
        return self.values_on_host.__reduce_ex__(protocol)

    def tolist(self):
        return self.cpu().tolist()


def unwrapped(nested):
    return map_tensors(lambda tensor: getattr(tensor, "values_on_host", tensor), nested)


def run(operation, args, kwargs):
    """Carry out an operation on the CPU, as if it had run on the device."""
    name, target = operation.overloadpacket.__name__, kwargs.get("device")
    tensors = tensors_in((args, tuple(kwargs.values())))
    wrappers = {id(tensor.values_on_host): tensor for tensor in tensors if isinstance(tensor, OnDevice)}
    if not wrappers and (target is None or target.type != "cuda"):
        return operation(*args, **kwargs)
    if operation.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
        with Factories():  # Autograd takes such an operation apart, but inference mode passes it on whole.
            return operation.decompose(*args, **kwargs)
    to_host = (target is not None and target.type != "cuda") or (name == "copy_" and not args[0].is_cuda)
    _check_devices(name, args, [tensor for tensor in tensors if not tensor.is_cuda], bool(wrappers), to_host)

    on_host = {key: unwrapped(value) for key, value in kwargs.items()}
    on_host |= {} if target is None else {"device": torch.device("cpu")}
    result = _CUDA_ONLY.get(name, operation)(*unwrapped(args), **on_host)
    if to_host:
        return result
    if torch.Tag.inplace_view in operation.tags:
        return return_and_correct_aliasing(operation, args, kwargs, OnDevice(result))
    if name == "_pack_padded_sequence":  # Its batch sizes stay on the host.
        return OnDevice(result[0]), result[1]
    written = wrappers if operation._schema.is_mutable else {}
    return map_tensors(lambda tensor: written[id(tensor)] if id(tensor) in written else OnDevice(tensor), result)


def _check_devices(name, args, on_host, any_on_device, to_host):
    has_host_array = any(tensor.ndim for tensor in on_host)
    if name in ("_to_copy", "copy_"):
        is_contact = bool(on_host) or to_host
    elif name.startswith(("index", "_index_put")) and isinstance(args[1], list | tuple):
        if not args[0].is_cuda:
            raise RuntimeError(f"{name}: a CPU tensor is indexed by a CUDA one")
        is_contact = has_host_array or any(index is not None and index.dtype == torch.bool for index in args[1])
    elif any_on_device and has_host_array and "pack_padded" not in name:
        raise RuntimeError(f"{name}: expected all tensors to be on the same device, but found cuda:0 and cpu")
    else:
        is_contact = name in _WAITING or (name == "where" and bool(on_host))
    if is_contact:
        host_contacts.append(name)


class Factories(TorchDispatchMode):
    """Catches the operations that name the device without taking a tensor that is on it."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


class FromPythonValues(TorchFunctionMode):
    """Catches the functions that would copy Python's numbers to the device before dispatching."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and torch.device(kwargs.get("device") or "cpu").type == "cuda":
            return function(*args, **kwargs | {"device": "cpu"}).to(CUDA)
        if function is torch.Tensor.new_tensor and args[0].is_cuda:
            return torch.tensor(args[1], dtype=args[0].dtype).to(CUDA)
        if function is torch.Tensor.__setitem__ and args[0].is_cuda and not torch.is_tensor(args[2]):
            args = (*args[:2], torch.full((), args[2], dtype=args[0].dtype, device=CUDA))
        return function(*args, **kwargs)
