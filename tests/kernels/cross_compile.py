"""Check every Numba kernel against stock layers, and then hand its IR to LLVM's back ends for Arm.

Run it with `NUMBA_CPU_NAME=generic` and an empty `NUMBA_CACHE_DIR`: Numba then makes portable IR, as it does on Arm.
"""

import gc
import re

import torch
from llvmlite import binding

from qa_zoo.kernels.cpu.launch import Kernel
from qa_zoo.layers.backend import set_backend
from tests.helpers import batch_of, example, reader_for

TARGETS = {"apple-m1": "arm64-apple-darwin", "neoverse-n1": "aarch64-unknown-linux-gnu"}


def run_every_kernel():
    examples = [example("Al ran to Bo.", "Who ran?", "Al")]
    for model in ("attention_sum", "pointer_generator", "ntm"):
        reader = reader_for(examples, f"model={model}", "model.hidden=8")
        inputs, weight = batch_of(reader, examples).inputs, reader.embedder.table
        tuned = torch.autograd.grad(reader.loss(inputs), weight)
        set_backend(reader, "stock")
        torch.testing.assert_close(tuned, torch.autograd.grad(reader.loss(inputs), weight), rtol=1e-3, atol=1e-5)


def main():
    run_every_kernel()
    kernels = [found.parallel for found in gc.get_objects() if type(found) is Kernel]
    texts = [next(iter(kernel.inspect_llvm().values())) for kernel in kernels]
    # x86's back end has rewritten the atomic decrement in Numba's reference counting, which is no code of ours.
    texts = [text.replace("llvm.x86.atomic.", "atomic.").replace(" immarg", "") for text in texts]
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for processor, triple in TARGETS.items():
        machine = binding.Target.from_triple(triple).create_target_machine(cpu=processor, opt=1)
        for text in texts:
            assert "llvm.x86" not in text, re.findall(r"llvm\.x86[\w.]*", text)
            module = binding.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", text))
            module.triple, module.data_layout = triple, str(machine.target_data)
            assert machine.emit_object(module)
        print(processor, len(texts))


if __name__ == "__main__":
    main()
