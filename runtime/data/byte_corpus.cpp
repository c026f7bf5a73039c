#include "runtime/data/byte_corpus.h"

#include "core/base/diagnostic.h"
#include "core/base/random.h"
#include "core/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace weft {
namespace {

/// Where a permutation of [0, count) sends `index`, without the permutation being stored: a
/// Feistel network over the next power of four, applied again until it lands in range.
std::uint64_t permuted(std::uint64_t index, std::uint64_t count, std::uint64_t key) {
    constexpr int kRounds = 4;
    const int halfBits = (static_cast<int>(std::bit_width(count)) + 1) / 2;
    const std::uint64_t mask = (std::uint64_t{1} << halfBits) - 1;
    do {
        for (int round = 0; round < kRounds; ++round) {
            const std::uint64_t low = index & mask;
            const std::uint64_t high = (index >> halfBits) ^ (mixed(mixed(key, round), low) & mask);
            index = (low << halfBits) | high;
        }
    } while (index >= count);
    return index;
}

} // namespace

ByteCorpus::ByteCorpus(const std::filesystem::path& path, std::int64_t sequenceLength,
                       std::optional<std::uint64_t> shuffleSeed)
    : m_file(path),
      m_sequenceLength(sequenceLength),
      m_sampleCount((m_file.sizeBytes() - 1) / sequenceLength),
      m_shuffleSeed(shuffleSeed),
      m_bytes(sequenceLength + 1) {
    if (m_sampleCount < 1) {
        throw InputError(fmt::format("{} has {}, and one sample needs seq_len + 1 = {}",
                                     path.string(), counted(m_file.sizeBytes(), "byte"),
                                     formatCount(sequenceLength + 1)),
                         "Use a longer text, or lower training.seq_len.");
    }
}

void ByteCorpus::read(std::int64_t position, std::span<std::int32_t> tokens) {
    std::int64_t sample = position % m_sampleCount;
    if (m_shuffleSeed) {
        const std::uint64_t key = mixed(keyFor(*m_shuffleSeed, "data"), position / m_sampleCount);
        sample = static_cast<std::int64_t>(permuted(sample, m_sampleCount, key));
    }
    m_file.read(sample * m_sequenceLength, m_bytes.data(), std::ssize(m_bytes));
    std::ranges::copy(m_bytes, tokens.begin());
}

void ByteCorpus::checkFits(std::int64_t vocabulary) const {
    constexpr std::int64_t kChunkBytes = 1 << 20;
    if (vocabulary > UINT8_MAX) {
        return;
    }
    std::vector<std::uint8_t> chunk;
    for (std::int64_t start = 0; start < m_file.sizeBytes(); start += kChunkBytes) {
        chunk.resize(std::min(kChunkBytes, m_file.sizeBytes() - start));
        m_file.read(start, chunk.data(), std::ssize(chunk));
        const auto beyond =
            std::ranges::find_if(chunk, [&](int byte) { return byte >= vocabulary; });
        if (beyond != chunk.end()) {
            throw InputError(fmt::format("the byte at offset {} of {} is {}, and the model's "
                                         "vocabulary has only {} tokens",
                                         start + (beyond - chunk.begin()), m_file.path().string(),
                                         *beyond, vocabulary),
                             "Give the model a vocabulary of at least 256.");
        }
    }
}

} // namespace weft
