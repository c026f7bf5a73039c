"""GPT-2 and Llama as plain PyTorch modules, which are faster than those of transformers."""

import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional


def linear(weight, bias=None):
    layer = nn.Linear(weight.size(1), weight.size(0), bias=bias is not None, device="meta")
    layer.weight = nn.Parameter(weight.contiguous())
    layer.bias = None if bias is None else nn.Parameter(bias.clone())
    return layer


def norm(weights, name, epsilon):
    gain, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
    layer = (nn.RMSNorm if bias is None else nn.LayerNorm)(len(gain), eps=epsilon)
    layer.load_state_dict({"weight": gain} if bias is None else {"weight": gain, "bias": bias})
    return layer


def embedding(table):
    return nn.Embedding.from_pretrained(table, freeze=False)


def heads_of(x, head_dim):
    return x.unflatten(-1, (-1, head_dim)).transpose(1, 2)


def attend(q, k, v):
    y = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    return y.transpose(1, 2).flatten(2)


class Gpt2Layer(nn.Module):
    COLUMNS, ROWS = ("qkv", "up"), ("out", "down")

    def __init__(self, weights, index, config):
        super().__init__()
        name = f"transformer.h.{index}"
        self.head_dim = config["n_embd"] // config["n_head"]

        def projection(part):
            return weights[f"{name}.{part}.weight"].T, weights[f"{name}.{part}.bias"]

        def by_head(tensor):
            """Each head's q, k and v together, so that tensor parallelism may cut the rows."""
            return tensor.unflatten(0, (3, -1, self.head_dim)).transpose(0, 1).flatten(0, 2)

        self.attention_norm = norm(weights, f"{name}.ln_1", config["layer_norm_epsilon"])
        self.qkv = linear(*map(by_head, projection("attn.c_attn")))
        self.out = linear(*projection("attn.c_proj"))
        self.mlp_norm = norm(weights, f"{name}.ln_2", config["layer_norm_epsilon"])
        self.up = linear(*projection("mlp.c_fc"))
        self.down = linear(*projection("mlp.c_proj"))

    def forward(self, x):
        qkv = heads_of(self.qkv(self.attention_norm(x)), 3 * self.head_dim)
        x = x + self.out(attend(*qkv.chunk(3, dim=-1)))
        return x + self.down(functional.gelu(self.up(self.mlp_norm(x)), approximate="tanh"))


class LlamaLayer(nn.Module):
    COLUMNS, ROWS = ("q", "k", "v", "gate", "up"), ("o", "down")

    def __init__(self, weights, index, config):
        super().__init__()
        name, epsilon = f"model.layers.{index}", config["rms_norm_eps"]
        self.head_dim = config["head_dim"]
        self.attention_norm = norm(weights, f"{name}.input_layernorm", epsilon)
        self.mlp_norm = norm(weights, f"{name}.post_attention_layernorm", epsilon)
        for module, parts in (("self_attn", "qkvo"), ("mlp", ("gate", "up", "down"))):
            for part in parts:
                self.add_module(part, linear(weights[f"{name}.{module}.{part}_proj.weight"]))

        exponents = torch.arange(0, self.head_dim, 2) / self.head_dim
        positions = torch.arange(config["max_position_embeddings"])
        angles = positions.outer(config["rope_parameters"]["rope_theta"] ** -exponents)
        self.cosines, self.sines = angles.cos(), angles.sin()

    def rotate(self, x):
        first, second = x.chunk(2, dim=-1)
        cos, sin = self.cosines, self.sines
        return torch.cat((first * cos - second * sin, second * cos + first * sin), dim=-1)

    def forward(self, x):
        normal = self.attention_norm(x)
        q, k, v = (heads_of(part(normal), self.head_dim) for part in (self.q, self.k, self.v))
        x = x + self.o(attend(self.rotate(q), self.rotate(k), v))
        normal = self.mlp_norm(x)
        return x + self.down(functional.silu(self.gate(normal)) * self.up(normal))


class PlainModel(nn.Module):
    """The model of a Hugging Face folder whose embeddings are not tied."""

    def __init__(self, folder, config):
        super().__init__()
        weights = load_file(folder / "model.safetensors")
        if config["model_type"] == "gpt2":
            self.tokens = embedding(weights["transformer.wte.weight"])
            self.positions = nn.Parameter(weights["transformer.wpe.weight"])
            layers = [Gpt2Layer(weights, index, config) for index in range(config["n_layer"])]
            self.norm = norm(weights, "transformer.ln_f", config["layer_norm_epsilon"])
        else:
            self.tokens = embedding(weights["model.embed_tokens.weight"])
            self.positions = None
            count = config["num_hidden_layers"]
            layers = [LlamaLayer(weights, index, config) for index in range(count)]
            self.norm = norm(weights, "model.norm", config["rms_norm_eps"])
        self.layers = nn.Sequential(*layers)
        self.head = linear(weights["lm_head.weight"])

    def keep_stage(self, stage, first_stage_layers):
        if stage == 0:
            self.layers = self.layers[:first_stage_layers]
            self.norm = self.head = None
        else:
            self.layers = self.layers[first_stage_layers:]
            self.tokens = self.positions = None

    def forward(self, x):
        if self.tokens is not None:
            x = self.tokens(x)
        if self.positions is not None:
            x = x + self.positions
        x = self.layers(x)
        return x if self.head is None else self.head(self.norm(x))
