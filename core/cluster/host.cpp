#include "core/cluster/host.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace weft {

Host Host::detect() {
    Host host;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        host.cores = CPU_COUNT(&allowed);
    }
    host.memoryBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    // Without a limit the file holds "max", which reads as no number.
    if (std::int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
        host.memoryBytes = std::min(host.memoryBytes, limit);
    }
    return host;
}

} // namespace weft
