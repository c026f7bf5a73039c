#pragma once

#include <cstdint>

namespace weft {

/// The machine that CPU ranks share.
struct Host {
    int cores = 1;
    std::int64_t memoryBytes = 0;

    /// This machine, within the process's affinity mask and control-group memory limit.
    static Host detect();
};

} // namespace weft
