#include "tests/readers/formats/described_clusters.h"

#include <fmt/core.h>

namespace weft::readers::nccl_tests_format {
namespace {

constexpr const char* kHeader =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";

std::string read(const std::filesystem::path& file) {
    return planDescribedBy(file);
}

/// With `count` sizes, among NCCL's logging.
std::string sample(std::int64_t count) {
    std::string text = "# Collective test starting: all_reduce_perf\n# Using devices\n";
    for (int rank = 0; rank < 4; ++rank) {
        text +=
            fmt::format("# Rank {} Group 0 Pid 7 on n{} device 0 [0x07] NVIDIA A100-SXM4-80GB\n",
                        rank, rank / 2);
    }
    text += kHeader;
    for (std::int64_t row = 1; row <= count; ++row) {
        text +=
            fmt::format("[1,0]<stdout>: {0}000000 {0} float sum -1 n0:7:7 [0] NCCL INFO Launch\n"
                        "  {0}00.0 10.00 15.00 0 {0}00.0 10.00 15.00 0\n",
                        row);
        text += repeated("n1:9:9 [1] NCCL INFO Channel 00/0 : 2[0] -> 3[1] via P2P/IPC\n", 10);
    }
    return text + "# Avg bus bandwidth    : 15\n";
}

void writeManyLines(const std::filesystem::path& file) {
    writeFile(file, std::string(1'000'001, '\n'));
}

void writeManyTables(const std::filesystem::path& file) {
    writeFile(file, repeated(kHeader, 10'001));
}

Format describe() {
    return {.name = "nccl_tests",
            .fileName = "all_reduce.txt",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 1'000,
            .excesses = {
                {"lines", writeManyLines, "1,000,000 lines"},
                {"tables", writeManyTables, "10,000 tables"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::nccl_tests_format
