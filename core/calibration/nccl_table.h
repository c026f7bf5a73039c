#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// One size, out of place.
struct NcclRow {
    int line = 0;
    double bytes = 0;
    double seconds = 0;
    double algorithmGbPerSecond = 0;
    double busGbPerSecond = 0;
    bool reduces = false; ///< It names an operation, such as sum.
    bool hasRoot = false;
    /// Only out of place, as for the collectives that are made of sends.
    bool isCheckedOnce = false;
};

/// What one run of a program of nccl-tests printed.
struct NcclTable {
    int line = 0;                   ///< Of its header.
    std::string program;            ///< Without "_perf"; empty if the text does not name it.
    std::vector<std::string> hosts; ///< By rank; empty if the text lists no devices.
    std::string gpuName;
    std::vector<NcclRow> rows;
};

/// In any of the layouts since 2019, and among NCCL's own logging. Throws InputError over a damaged
/// row, one with wrong values, or too many tables.
std::vector<NcclTable> findNcclTables(std::string_view output);

} // namespace weft
