#pragma once

#include "core/base/files.h"

#include <optional>
#include <span>
#include <vector>

namespace weft {

/// A file as an endless run of samples, one token a byte, read as they are needed.
///
/// Sample i is bytes i x length to (i + 1) x length, both included. Past the last sample the file
/// starts again, in a new order if it is shuffled. No mesh has a say in any of this.
class ByteCorpus {
public:
    /// Throws InputError if the file cannot be read or holds no whole sample.
    ByteCorpus(const std::filesystem::path& path, std::int64_t sequenceLength,
               std::optional<std::uint64_t> shuffleSeed);

    /// Writes the length + 1 tokens of the sample at `position` in the run. Allocates nothing.
    void read(std::int64_t position, std::span<std::int32_t> tokens);

    /// Throws InputError at the first byte that is no token of the vocabulary.
    void checkFits(std::int64_t vocabulary) const;

private:
    InputFile m_file;
    std::int64_t m_sequenceLength;
    std::int64_t m_sampleCount;
    std::optional<std::uint64_t> m_shuffleSeed;
    std::vector<std::uint8_t> m_bytes;
};

} // namespace weft
