#include "tests/readers/formats/described_clusters.h"

#include <fmt/core.h>

namespace weft::readers::topology_format {
namespace {

constexpr int kGpus = 8;

std::string read(const std::filesystem::path& file) {
    return planDescribedBy(file);
}

/// With `count` network cards.
std::string sample(std::int64_t count) {
    std::string text = "$ nvidia-smi topo -m\n\t\x1b[4m";
    for (std::int64_t column = 0; column < kGpus + count; ++column) {
        text += fmt::format("{}{}\t", column < kGpus ? "GPU" : "NIC", column);
    }
    text += "CPU Affinity\tNUMA Affinity\x1b[0m\n";
    for (int gpu = 0; gpu < kGpus; ++gpu) {
        text += fmt::format("GPU{}{}\t X {}", gpu, repeated("\tNV12", gpu),
                            repeated("\tNV12", kGpus - 1 - gpu));
        for (std::int64_t card = 0; card < count; ++card) {
            text += card % kGpus == gpu ? "\tPXB" : "\tSYS";
        }
        text += "\t0-15\t0\n";
    }
    return text + "\nLegend:\n\n  X    = Self\n";
}

void writeManyGpus(const std::filesystem::path& file) {
    writeFile(file, repeated("GPU0 ", 1025));
}

Format describe() {
    return {.name = "topology",
            .fileName = "topo.txt",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 18,
            .excesses = {
                {"size", writeGibibyteHole, "32.0 MiB"},
                {"GPUs", writeManyGpus, "limit of 1,024"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::topology_format
