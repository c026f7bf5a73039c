#pragma once

#include "core/cluster/link_kind.h"

#include <optional>
#include <string_view>

namespace weft {

/// One node, as `nvidia-smi topo -m` shows it.
struct Topology {
    int gpus = 0;
    /// Empty for one GPU. PCIe unless NVLinks lead from each GPU to every other.
    std::optional<NodeLink> link;
    /// Of the GPU that has fewest. Over PCIe, those that bridge some GPUs and not the rest.
    int nvLinksPerGpu = 0;
    /// Those that share a PCIe switch with a GPU, or all if none does; one for each GPU at most.
    int networkCards = 0;
    int listedCards = 0;
};

/// Empty if the text holds no such matrix. Throws InputError over a damaged one.
std::optional<Topology> readTopology(std::string_view output);

} // namespace weft
