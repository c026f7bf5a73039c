#pragma once

#include "core/trace/run_folder.h"

namespace weft {

/// Whether this rank has been asked to save and stop. The others hear of it between steps.
class StopRequest {
public:
    /// Only rank 0 can count on seeing the folder.
    StopRequest(const RunFolder& folder, int rank);

    /// From now on. A scheduler may signal every process of a job, and not only its supervisor.
    static void listenToSignals();
    /// Allocates nothing.
    bool hasCome() const;

private:
    std::filesystem::path m_file; ///< Empty on the other ranks.
};

} // namespace weft
