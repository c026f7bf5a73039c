#include "core/plan/job.h"
#include "core/plan/plan_file.h"
#include "tests/readers/formats/refusals.h"

#include <fmt/core.h>

namespace weft::readers::plan {
namespace {

std::string read(const std::filesystem::path& file) {
    Diagnostics diagnostics;
    const std::optional<Plan> loaded = loadPlan(file, diagnostics);
    if (loaded) {
        resolve(*loaded, {.cores = 4, .memoryBytes = std::int64_t{1} << 34}, diagnostics);
    }
    throwFirstErrorOf(diagnostics);
    return toJson(loaded.value());
}

/// With `count` files to mix.
std::string sample(std::int64_t count) {
    std::string files = R"("first.txt")";
    for (std::int64_t index = 1; index < count; ++index) {
        files += fmt::format(",\n    \"corpus/part-{:05}.bin\"", index);
    }
    return R"({
  "weft": 1,
  "name": "Sample",
  "model": {"family": "mixtral", "layers": 4, "hidden": 64, "heads": 8, "kv_heads": 2,
            "experts": 4, "top_k": 2, "sliding_window": 64, "rope_scaling": {"factor": 8}},
  "cluster": {"device": "h100-sxm", "nodes": 2, "devices_per_node": 4},
  "mesh": {"pp": 2, "dp": 2, "tp": 2, "cp": 1, "ep": 2, "order": ["tp", "cp", "dp", "pp"]},
  "sharding": {"zero": 1, "hybrid": true, "sequence_parallel": true,
               "layouts": {"attention_in": "outputs"}},
  "pipeline": {"schedule": "1f1b", "chunks": 1, "layers_per_stage": [3, 1]},
  "training": {"seq_len": 32, "global_batch": 16, "micro_batch": 2, "steps": 50,
               "precision": "fp16", "loss_scale": {"initial": 1024}},
  "optimizer": {"lr": 1e-3, "betas": [0.9, 0.95], "schedule": "wsd", "warmup_steps": 5},
  "adapter": {"kind": "qlora", "rank": 4, "targets": ["q_proj"]},
  "quantization": {"block_size": 8},
  "objective": {"kind": "rlhf", "response_tokens": 8, "judge_prompt": "{prompt} {response}?",
                "judge_answers": ["y", "n"]},
  "data": {"shuffle": true, "mix": [)" +
           files + "]}\n}\n";
}

void writeDeep(const std::filesystem::path& file) {
    writeFile(file, repeated(R"({"model": )", 100'000));
}

void writeManyValues(const std::filesystem::path& file) {
    writeFile(file, R"({"weft": 1, "name": [)" + repeated("[],", 1 << 22) + "0]}");
}

void writeLongList(const std::filesystem::path& file) {
    writeFile(file, sample(65'537));
}

void writeLongPath(const std::filesystem::path& file) {
    writeFile(file, R"({"weft": 1, "model": {"from": ")" + repeated("a/", 100'000) + "\"}}");
}

void writeHugeModel(const std::filesystem::path& file) {
    writeFile(file, R"({"weft": 1, "training": {"seq_len": 1, "global_batch": 1},
        "model": {"family": "mixtral", "layers": 4096, "hidden": 131072, "heads": 256,
                  "ffn_hidden": 1048576, "experts": 512}})");
}

Format describe() {
    return {.name = "plan",
            .fileName = "plan.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 1000,
            .excesses = {
                {"size", writeGibibyteHole, "16.0 MiB"},
                {"nesting", writeDeep, "32 deep"},
                {"values", writeManyValues, "524,288 values"},
                {"list", writeLongList, "the limit is 65,536"},
                {"path", writeLongPath, "is no path"},
                {"weights", writeHugeModel, "the limit is 1e+15"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::plan
