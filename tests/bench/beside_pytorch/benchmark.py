"""Times Weft beside PyTorch in interleaved turns, on the same weights, text and cores."""

import argparse
import json
import math
import os
import random
import subprocess
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from trainers import BUILD, PyTorchRanks, weft_turn

SEQUENCE = 256
STEPS = 4
MICROBATCHES_IN_A_PIPELINE = 4


@dataclass
class Model:
    config: transformers.PretrainedConfig
    batch: int
    layers_per_stage: list


MODELS = {
    "gpt2": Model(
        transformers.GPT2Config(
            n_layer=4,
            n_embd=256,
            n_head=8,
            n_positions=SEQUENCE,
            vocab_size=256,
            activation_function="gelu_pytorch_tanh",
            tie_word_embeddings=False,
            bos_token_id=0,
            eos_token_id=0,
        ),
        batch=8,
        layers_per_stage=[2, 2],
    ),
    "llama": Model(
        transformers.LlamaConfig(
            num_hidden_layers=6,
            hidden_size=512,
            num_attention_heads=8,
            intermediate_size=1408,
            vocab_size=8192,
            max_position_embeddings=SEQUENCE,
        ),
        batch=4,
        layers_per_stage=[4, 2],
    ),
}


@dataclass
class Row:
    method: str
    threads: int = 1
    mesh: dict = field(default_factory=dict)
    zero: int = 0

    @property
    def ranks(self):
        return math.prod(self.mesh.values())


ROWS = {
    "eager": Row("eager"),
    "compile": Row("compile"),
    "onednn": Row("onednn"),
    "threads": Row("eager", threads=2),
    "ddp": Row("ddp", mesh={"dp": 2}),
    "fsdp2": Row("fsdp2", mesh={"dp": 2}, zero=3),
    "tp": Row("tp", mesh={"tp": 2}),
    "pipelining": Row("pipelining", mesh={"pp": 2}),
}


def write_model(model, folder):
    """Returns the FLOPs of a step's matmuls, without the masked half of attention."""
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(model.config)
    network.save_pretrained(folder / "model")
    (folder / "text").write_text(
        "".join(random.Random(0).choices("etaoin shr", k=STEPS * model.batch * SEQUENCE + 1))
    )
    weights = sum(
        tensor.numel()
        for name, tensor in network.named_parameters()
        if tensor.ndim == 2 and not any(table in name for table in ("wte", "wpe", "embed"))
    )
    attended = model.config.num_hidden_layers * model.config.hidden_size * (SEQUENCE + 1)
    return 6 * (weights + attended) * model.batch * SEQUENCE


def write_plan(model, row, folder, name):
    is_pipeline = "pp" in row.mesh
    shares = MICROBATCHES_IN_A_PIPELINE if is_pipeline else row.mesh.get("dp", 1)
    plan = {
        "weft": 1,
        "model": {"from": str(folder / "model")},
        "cluster": {"devices_per_node": row.ranks, "threads_per_rank": row.threads},
        "mesh": row.mesh,
        "sharding": {"zero": row.zero},
        "training": {
            "seq_len": SEQUENCE,
            "global_batch": model.batch,
            "micro_batch": model.batch // shares,
            "steps": STEPS,
            "keep_checkpoints": 0,
        },
        "optimizer": {
            "lr": 1e-4,
            "betas": [0.9, 0.95],
            "eps": 1e-8,
            "weight_decay": 0.1,
            "clip_norm": 1.0,
        },
        "data": {"path": str(folder / "text"), "tokenizer": "bytes", "shuffle": False},
    }
    if is_pipeline:
        plan["pipeline"] = {"schedule": "1f1b", "layers_per_stage": model.layers_per_stage}
    file = folder / f"{name}.json"
    file.write_text(json.dumps(plan))
    return file


def best_seconds(turns):
    return min(seconds for turn in turns for seconds in turn.seconds[1:])


def peak_mib(turns):
    return max(turn.peak_rss_bytes for turn in turns) / 2**20


def take_turns(plan_file, row, options):
    ours, theirs = [], []
    with closing(PyTorchRanks(plan_file, row.method, row.ranks, options.tuned_malloc)) as pytorch:
        for _ in range(options.turns):
            theirs.append(pytorch.turn())
            ours.append(weft_turn(plan_file))
    # A ratio means nothing unless both did the same training.
    torch.testing.assert_close(ours[0].losses, theirs[0].losses, rtol=1e-4, atol=0)
    return ours, theirs


def threads_speedup(model, folder, turns):
    plans = [
        write_plan(model, Row("eager", threads), folder, "speedup" + str(threads))
        for threads in (1, 2)
    ]
    one, two = zip(*([weft_turn(plan) for plan in plans] for _ in range(turns)), strict=True)
    return best_seconds(one) / best_seconds(two)


def print_rows(model_name, options, core_flops_per_second):
    model = MODELS[model_name]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        flops = write_model(model, folder)
        for name in options.rows:
            row = ROWS[name]
            ours, theirs = take_turns(write_plan(model, row, folder, name), row, options)
            our_seconds, their_seconds = best_seconds(ours), best_seconds(theirs)
            peak_seconds = flops / (core_flops_per_second * row.ranks * row.threads)
            print(
                f"{model_name:6}{name:11}{our_seconds:8.3f}{their_seconds:9.3f}"
                f"{their_seconds / our_seconds:7.2f}"
                f"{peak_seconds / our_seconds:10.0%}{peak_seconds / their_seconds:9.0%}"
                f"{peak_mib(ours):10.0f}{peak_mib(theirs):9.0f}"
                f"{peak_mib(ours) / peak_mib(theirs):7.2f}",
                flush=True,
            )
        idle_mib = theirs[0].idle_rss_bytes / 2**20
        print(f"{model_name:6}PyTorch holds {idle_mib:.0f} MiB before it has a model")
        if "threads" in options.rows:
            speedup = threads_speedup(model, folder, options.turns)
            print(f"{model_name:6}Weft on two threads is {speedup:.2f}x Weft on one", flush=True)


def two_cores():
    """Not two threads of one."""
    by_core = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        by_core.setdefault(siblings.read_text(), cpu)
    return list(by_core.values())[:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument(
        "--tuned-malloc", action="store_true", help="keep PyTorch's freed memory mapped"
    )
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    cores = two_cores()
    os.sched_setaffinity(0, cores)
    peak = float(subprocess.check_output([BUILD / "tests/bin/fma_peak"]))
    print(f"Measured on CPU: cores {cores}, each of {peak / 1e9:.0f} GFLOP/s at its FMA peak.")
    print(f"PyTorch {torch.__version__}. The best step of {options.turns} turns, in fp32.\n")
    print(f"{'':17}{'Seconds a step':>17}{'':7}{'Share of FMA peak':>19}{'Peak resident MiB':>19}")
    print(f"{'':17}{'Weft':>8}{'PyTorch':>9}{'Ratio':>7}{'Weft':>10}{'PyTorch':>9}", end="")
    print(f"{'Weft':>10}{'PyTorch':>9}{'Ratio':>7}")
    for model_name in options.models:
        print_rows(model_name, options, peak)


if __name__ == "__main__":
    main()
