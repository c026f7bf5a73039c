"""One rank of PyTorch that trains a Weft plan: pytorch_rank.py PLAN METHOD RANK RANKS STORE.

It takes the plan's steps once for each line of input and answers with a line of JSON, so that it
compiles and warms up only once.
"""

import functools
import json
import sys
import time
from pathlib import Path

import torch
from plain_model import PlainModel
from torch import distributed
from torch.nn import functional


def mean_loss(logits, targets):
    return functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


class Eager:
    def __init__(self, model, _plan):
        self.model = model

    def gradients(self, batch):
        """Leaves the gradients in the model. Returns this rank's term of the step's loss."""
        loss = mean_loss(self.model(batch[:, :-1]), batch[:, 1:])
        loss.backward()
        return loss.item()

    def clip(self, limit):
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), limit, foreach=True)


class Compiled(Eager):
    def __init__(self, model, plan):
        super().__init__(model, plan)
        self.loss = torch.compile(lambda batch: mean_loss(model(batch[:, :-1]), batch[:, 1:]))

    def gradients(self, batch):
        loss = self.loss(batch)
        loss.backward()
        return loss.item()


def as_convolution(layer, x):
    # On one thread, PyTorch gives a 1 x 1 convolution to oneDNN only from 16 images on.
    images = x.reshape(16, -1, 1, x.size(-1)).permute(0, 3, 1, 2)
    y = functional.conv2d(images, layer.weight[:, :, None, None], layer.bias)
    return y.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


class OneDnn(Eager):
    """Eager with matmuls in oneDNN, which uses AVX-512 on AMD's processors where MKL does not."""

    def __init__(self, model, plan):
        super().__init__(model, plan)
        for layer in model.modules():
            if isinstance(layer, torch.nn.Linear):
                layer.forward = functools.partial(as_convolution, layer)


class DataParallel(Eager):
    def __init__(self, model, _plan):
        self.model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)

    def gradients(self, batch):
        ranks = distributed.get_world_size()
        return super().gradients(batch.chunk(ranks)[distributed.get_rank()]) / ranks


def cpu_mesh():
    return distributed.init_device_mesh("cpu", (distributed.get_world_size(),))


class FullySharded(DataParallel):
    def __init__(self, model, _plan):
        from torch.distributed.fsdp import fully_shard

        mesh = cpu_mesh()
        for layer in model.layers:
            fully_shard(layer, mesh=mesh)
        self.model = fully_shard(model, mesh=mesh)


def clip_over_ranks(owned, replicated, limit):
    """Clips plain tensors, of which every rank has its own `owned` and the same `replicated`."""
    squared_norm = torch.nn.utils.get_total_norm(owned, foreach=True) ** 2
    distributed.all_reduce(squared_norm)
    squared_norm += torch.nn.utils.get_total_norm(replicated) ** 2
    torch._foreach_mul_(owned + replicated, (limit / (squared_norm.sqrt() + 1e-6)).clamp(max=1))


class TensorParallel(Eager):
    """Megatron's layout, with the vocabulary sharded in the head and the loss."""

    def __init__(self, model, plan):
        from torch.distributed.tensor import Replicate, parallel

        super().__init__(model, plan)
        self.sharded_loss = parallel.loss_parallel
        shared_output = functools.partial(
            parallel.PrepareModuleOutput,
            output_layouts=Replicate(),
            desired_output_layouts=Replicate(),
            use_local_output=False,
        )
        mesh = cpu_mesh()
        for layer in model.layers:
            styles = {name: parallel.ColwiseParallel() for name in layer.COLUMNS}
            styles |= {name: parallel.RowwiseParallel() for name in layer.ROWS}
            # Or each matmul that reads a norm would all-reduce its own input gradient.
            styles |= {name: shared_output() for name in ("attention_norm", "mlp_norm")}
            parallel.parallelize_module(layer, mesh, styles)
        head = parallel.ColwiseParallel(use_local_output=False)
        parallel.parallelize_module(model.head, mesh, head)

    def gradients(self, batch):
        with self.sharded_loss():
            return super().gradients(batch) / distributed.get_world_size()

    def clip(self, limit):
        owned, replicated = [], []
        for parameter in self.model.parameters():
            gradient = parameter.grad
            if not isinstance(gradient, distributed.tensor.DTensor):
                replicated.append(gradient)
            else:
                is_sharded = gradient.placements[0].is_shard()
                (owned if is_sharded else replicated).append(gradient.to_local())
        clip_over_ranks(owned, replicated, limit)


class Pipelined(Eager):
    def __init__(self, model, plan):
        from torch.distributed.pipelining import PipelineStage, Schedule1F1B

        super().__init__(model, plan)
        rank, training = distributed.get_rank(), plan["training"]
        model.keep_stage(rank, plan["pipeline"]["layers_per_stage"][0])
        stage = PipelineStage(model, rank, 2, torch.device("cpu"))
        microbatches = training["global_batch"] // training["micro_batch"]
        self.schedule = Schedule1F1B(stage, microbatches, loss_fn=mean_loss)

    def gradients(self, batch):
        if distributed.get_rank() == 0:
            self.schedule.step(batch[:, :-1])
            return 0.0
        losses = []
        self.schedule.step(target=batch[:, 1:], losses=losses, return_outputs=False)
        return torch.stack(losses).mean().item()

    def clip(self, limit):
        clip_over_ranks([parameter.grad for parameter in self.model.parameters()], [], limit)


METHODS = {
    "eager": Eager,
    "compile": Compiled,
    "onednn": OneDnn,
    "ddp": DataParallel,
    "fsdp2": FullySharded,
    "tp": TensorParallel,
    "pipelining": Pipelined,
}


def make_adamw(model, settings):
    groups = {}
    for parameter in model.parameters():
        # One fused update cannot mix distributed tensors with plain ones.
        groups.setdefault((parameter.ndim > 1, type(parameter)), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "weight_decay": settings["weight_decay"] * decays}
            for (decays, _), group in groups.items()
        ],
        lr=settings["lr"],
        betas=settings["betas"],
        eps=settings["eps"],
        fused=True,
    )


def peak_rss_bytes():
    """Not getrusage's figure, which starts from the parent's."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0])


def main(plan_file, method_name, rank, ranks, store):
    plan = json.loads(Path(plan_file).read_text())
    idle_rss_bytes = peak_rss_bytes()
    torch.set_num_threads(plan["cluster"]["threads_per_rank"])
    if int(ranks) > 1:
        distributed.init_process_group(
            "gloo", init_method=f"file://{store}", rank=int(rank), world_size=int(ranks)
        )
    folder, training = Path(plan["model"]["from"]), plan["training"]
    model = PlainModel(folder, json.loads((folder / "config.json").read_text()))
    method = METHODS[method_name](model, plan)
    adamw = make_adamw(model, plan["optimizer"])
    text = torch.tensor(list(Path(plan["data"]["path"]).read_bytes()))
    samples = text.unfold(0, training["seq_len"] + 1, training["seq_len"])

    for _ in sys.stdin:
        steps = []
        for batch in samples.split(training["global_batch"])[: training["steps"]]:
            began = time.perf_counter()
            loss = method.gradients(batch)
            method.clip(plan["optimizer"]["clip_norm"])
            adamw.step()
            adamw.zero_grad()
            steps.append({"loss": loss, "seconds": time.perf_counter() - began})
        memory = {"peak_rss_bytes": peak_rss_bytes(), "idle_rss_bytes": idle_rss_bytes}
        print(json.dumps({"steps": steps} | memory), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
