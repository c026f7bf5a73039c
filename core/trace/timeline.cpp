#include "core/trace/timeline.h"

#include <numeric>

namespace weft {

std::int64_t totalOf(const MemoryBytes& bytes) {
    return std::reduce(bytes.begin(), bytes.end());
}

} // namespace weft
