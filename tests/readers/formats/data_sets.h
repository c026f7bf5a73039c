#pragma once

#include "core/base/random.h"
#include "runtime/data/preference_source.h"
#include "tests/readers/formats/refusals.h"

#include <fmt/core.h>

#include <numeric>

namespace weft::readers {

/// A byte-level BPE over the small letters, whose merges make the first words of a, b, ... aa, ab.
std::string tokenizerWithMerges(std::int64_t merges);

/// A few words in several scripts.
inline std::string sentenceNumbered(std::int64_t number) {
    return fmt::format("{}: the loom's weft, cafe\u0301 and \u7EC7\u5E03.", number);
}

template <class... Numbers>
std::string packedBytesOf(Numbers... numbers) {
    return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

/// One pass over the file in its own order, which gives the digest, and one shuffled.
inline std::string digestOfSamples(const std::filesystem::path& path, Plan plan = {}) {
    constexpr std::int64_t kVocabulary = 50'257;
    plan.training.sequenceLength = 32;
    const DataFile file = identifyDataFile(plan, path);
    const std::unique_ptr<const Tokenizer> tokenizer = loadTokenizer(plan);
    const auto open = [&](const Traversal& traversal) {
        if (!plan.objective.is(Objective::NextToken)) {
            return openPreferenceSource(file, plan, *tokenizer, kVocabulary, traversal);
        }
        return isIndexable(file, plan.data)
                   ? openIndexedSource(file, plan.training.sequenceLength, kVocabulary, traversal)
                   : openPackedSource(file, plan, *tokenizer, kVocabulary, traversal);
    };
    const auto digestOfPass = [&](std::optional<std::uint64_t> shuffleKey) {
        const std::unique_ptr<SampleSource> source = open({shuffleKey, true});
        std::vector<std::int32_t> sample(plan.training.sequenceLength + 1);
        std::uint64_t digest = 0;
        while (source->read(sample) > 0) {
            for (std::int64_t other = 1; other < samplesPerRecord(plan); ++other) {
                digest = std::accumulate(sample.begin(), sample.end(), digest, mixed);
                source->read(sample);
            }
            digest = std::accumulate(sample.begin(), sample.end(), digest, mixed);
        }
        return digest;
    };
    const std::uint64_t digest = digestOfPass(std::nullopt);
    digestOfPass(1);
    return std::to_string(digest);
}

} // namespace weft::readers
