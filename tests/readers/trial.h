#pragma once

#include "tests/readers/format.h"

#include <functional>

namespace weft::readers {

/// A file of a format, in a temporary folder of its own.
class TrialFile {
public:
    explicit TrialFile(const Format& format);
    ~TrialFile();
    TrialFile(const TrialFile&) = delete;
    TrialFile& operator=(const TrialFile&) = delete;

    const std::filesystem::path& path() const { return m_path; }

    /// The digest, or "refused: " and the cause. Any exception but an InputError passes through.
    std::string read() const;
    std::string read(std::string_view bytes) const;

private:
    const Format& m_format;
    std::filesystem::path m_path;
};

bool isRefusal(std::string_view reading);

struct Usage {
    bool hasReturned = false; ///< False after a crash, or a wait or a run of over a minute.
    std::string result;
    double processorSeconds = 0;
    std::int64_t addedBytes = 0; ///< The peak of resident memory, over what it began with.
};

/// Does the work in a child process, whose peak of memory is its own.
Usage measured(const std::function<std::string()>& work);

} // namespace weft::readers
