#include "runtime/cpu/arena.h"

#include "core/base/units.h"

#include <sys/mman.h>

#include <cstring>
#include <system_error>

namespace weft::cpu {

Arena::Arena(std::int64_t bytes) {
    void* start =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(),
                                "cannot allocate the planned " + formatBytes(bytes));
    }
    ::madvise(start, bytes, MADV_HUGEPAGE);
    std::memset(start, 0xFF, bytes);
    m_bytes = {static_cast<std::byte*>(start), static_cast<std::size_t>(bytes)};
}

Arena::~Arena() {
    ::munmap(m_bytes.data(), m_bytes.size());
}

} // namespace weft::cpu
