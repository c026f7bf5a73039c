#include "tests/readers/formats/imports.h"

#include <fmt/core.h>

namespace weft::readers::deepspeed_config_format {
namespace {

std::string read(const std::filesystem::path& file) {
    const Source model{"plan.json", R"({"weft": 1, "cluster": {"device": "h100-sxm"},
        "model": {"family": "llama", "layers": 2, "hidden": 64, "heads": 4}})"};
    return planImportedFrom(file, {model});
}

std::string sample(std::int64_t count) {
    std::string text = R"({
  "train_batch_size": 64, "train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": 4,
  "tensor_parallel": {"autotp_size": 2}, "gradient_clipping": "auto",
  "fp16": {"enabled": true, "initial_scale_power": 12, "loss_scale_window": 500, "hysteresis": 2},
  "optimizer": {"type": "AdamW", "params": {"lr": 3e-4, "betas": [0.9, 0.95], "eps": 1e-8}},
  "scheduler": {"type": "WarmupCosineLR",
                "params": {"warmup_num_steps": 10, "total_num_steps": 100, "cos_min_ratio": 0.1}},
)";
    for (std::int64_t key = 0; key < count; ++key) {
        text += fmt::format("  \"monitor_{}\": {{\"enabled\": false}},\n", key);
    }
    return text + R"(  "zero_optimization": {"stage": 2, "overlap_comm": true}})" + "\n";
}

void writeManyKeysUnderALongOne(const std::filesystem::path& file) {
    std::string text = R"({"bf16": {")" + std::string(500'000, 'k') + R"(": {"a": 1)";
    for (int key = 0; key < 40'000; ++key) {
        text += fmt::format(R"(,"{}":1)", key);
    }
    writeFile(file, text + "}}}");
}

void writeDeepObjects(const std::filesystem::path& file) {
    writeFile(file, repeated(R"({"bf16":)", 100'000));
}

Format describe() {
    return {.name = "deepspeed_config",
            .fileName = "ds_config.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 50,
            .excesses = {
                {"size", writeGibibyteHole, "1.00 MiB"},
                {"nesting", writeDeepObjects, "32 deep"},
                {"keys", writeManyKeysUnderALongOne, "512 bytes"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::deepspeed_config_format
