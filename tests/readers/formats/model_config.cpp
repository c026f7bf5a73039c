#include "core/model/hugging_face_writer.h"
#include "core/plan/job.h"
#include "tests/readers/formats/refusals.h"

namespace weft::readers::model_config {
namespace {

std::string read(const std::filesystem::path& file) {
    Diagnostics diagnostics;
    const std::optional<ModelShape> shape = resolveModel({.model = {.from = file}}, diagnostics);
    throwFirstErrorOf(diagnostics);
    return toHuggingFaceConfig(shape.value(), 128);
}

/// With `count` layers.
std::string sample(std::int64_t count) {
    return R"({
  "architectures": ["Qwen3ForCausalLM"],
  "model_type": "qwen3",
  "hidden_act": "silu",
  "hidden_size": 64,
  "head_dim": 16,
  "intermediate_size": 96,
  "num_attention_heads": 8,
  "num_key_value_heads": 2,
  "vocab_size": 300,
  "tie_word_embeddings": true,
  "rms_norm_eps": 1e-06,
  "id2label": {"0": "LABEL_0"},
  "rope_parameters": {"rope_type": "llama3", "rope_theta": 500000.0, "factor": 8.0,
    "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 8192},
  "use_sliding_window": true,
  "sliding_window": 4096,
  "num_hidden_layers": )" +
           std::to_string(count) + ",\n  \"layer_types\": [\n" +
           repeated("    \"full_attention\",\n", count - 1) + "    \"sliding_attention\"]\n}\n";
}

void writeDeep(const std::filesystem::path& file) {
    writeFile(file, repeated(R"({"text_config": )", 100'000));
}

void writeManyLayers(const std::filesystem::path& file) {
    writeFile(file, sample(4097));
}

Format describe() {
    return {.name = "model_config",
            .fileName = "config.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 80,
            .excesses = {
                {"size", writeGibibyteHole, "4.00 MiB"},
                {"nesting", writeDeep, "32 deep"},
                {"layers", writeManyLayers, "4097 is out of range"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::model_config
