"""What the trainings share: the loop, its checkpoints, and the export to ONNX."""

import sys
import time
from pathlib import Path

import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn import functional

CHECKPOINT_STEPS = 1000
SETTLED = 0.85  # After this share of the steps, layers normalise as they will in use, and not by the batch.


class Convolution(nn.Module):
    """Convolve, normalise and rectify. The weights are a matrix, which is what the optimiser Muon takes."""

    def __init__(self, inputs, outputs, size=(3, 3), stride=1, dilation=(1, 1)):
        super().__init__()
        self.shape = outputs, *size, inputs
        self.matrix = nn.Parameter(
            torch.randn(outputs, size[0] * size[1] * inputs) / (size[0] * size[1] * inputs) ** 0.5
        )
        padding = [(side - 1) // 2 * gap for side, gap in zip(size, dilation, strict=True)]
        self.options = {"stride": stride, "padding": padding, "dilation": dilation}
        self.norm = nn.BatchNorm2d(outputs, momentum=0.01)

    def forward(self, planes):
        kernel = self.matrix.view(self.shape).permute(0, 3, 1, 2)
        return functional.relu(self.norm(functional.conv2d(planes, kernel, **self.options)), inplace=True)


class Muon(torch.optim.Optimizer):
    """Momentum, made nearly orthogonal by Newton-Schulz steps.

    Torch's own needs bfloat16, which most CPUs lack.
    """

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 1 - group["momentum"])
            move = weights.grad.lerp(momentum, group["momentum"])
            move /= move.norm() + 1e-12
            for _ in range(4):
                gram = move @ move.T
                move = torch.addmm(
                    move, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), move, beta=3.4445
                )
            weights.mul_(1 - group["lr"] * group["decay"]).sub_(move, alpha=group["lr"])


def in_bfloat16():
    """Halve the precision where the processor has instructions for it, which doubles the speed."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def train(network, loss_at, steps, checkpoint, export, pace=1.0):
    """Minimise `loss_at(step)` on one core, resuming from a checkpoint if there is one."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    matrices = [weights for weights in network.parameters() if weights.ndim == 2]
    others = [weights for weights in network.parameters() if weights.ndim != 2]
    optimisers = [
        Muon(matrices, {"lr": 0.012, "decay": 0.03, "momentum": 0.92}),
        torch.optim.AdamW(others, lr=0.004, weight_decay=0),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: pace * min((step + 1) / 100, 1, 1.3 * (1 - step / steps))
        )
        for optimiser in optimisers
    ]
    parts = [network, *optimisers, *schedules]
    if checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint), strict=True):
            part.load_state_dict(state)
    start, losses = time.time(), []
    for step in range(schedules[0].last_epoch, steps):
        network.train(step < SETTLED * steps)
        loss = loss_at(step)
        network.zero_grad()
        loss.backward()
        for stepper in (*optimisers, *schedules):
            stepper.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            print(
                f"step {step + 1}: loss {sum(losses) / len(losses):.4f} at {time.time() - start:.0f} s",
                flush=True,
            )
            losses.clear()
            torch.save([part.state_dict() for part in parts], checkpoint)
            export()


def train_from_command_line(make_network, loss_of, batch, steps):
    """Train with the checkpoint that the command line names, and write the weights beside it."""
    torch.manual_seed(0)
    network, checkpoint = make_network().to(memory_format=torch.channels_last), Path(sys.argv[1])

    def export():
        write_onnx(network, batch(0)[0][:1], checkpoint.with_suffix(".onnx"))

    train(network, lambda step: loss_of(network, *batch(step)), steps, checkpoint, export)


def write_onnx(network, example, path: Path):
    """Write a network that takes planes of any size, or tables of any length. Weights get half precision."""
    axes = {"planes": {0: "batch", 2: "rows", 3: "columns"}}
    if isinstance(example, tuple):
        axes = {f"table{number}": {0: f"rows{number}"} for number in range(len(example))}
    torch.onnx.export(network.eval(), example, path, input_names=list(axes), dynamic_axes=axes, dynamo=False)
    model = onnx.load(path)
    for output in model.graph.output:  # The exporter takes the example's size for theirs.
        output.type.tensor_type.ClearField("shape")
    for weights in model.graph.initializer:
        values, name = numpy_helper.to_array(weights), weights.name
        if values.dtype == "float32" and values.ndim > 1:
            weights.CopyFrom(numpy_helper.from_array(values.astype("float16"), f"{name}.half"))
            model.graph.node.insert(
                0, helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )
    onnx.save(model, path)
