#include "core/interchange/megatron/stage_layout.h"

#include "core/base/diagnostic.h"
#include "core/base/words.h"

#include <fmt/format.h>

#include <charconv>

namespace weft::megatron {
namespace {

constexpr std::size_t kMaxLayoutLetters = 1 << 15;

[[noreturn]] void refuseLayout(std::string_view layout, std::string_view fault) {
    throw InputError(fmt::format("--pipeline-model-parallel-layout {} {}", quote(layout), fault),
                     "Write it in quotes, like \"Et*7|(t*8|)*2t*7L\".");
}

/// Spells out each "t*3" and "(tt|)*3".
std::string withoutRepeats(std::string_view layout) {
    std::string letters;
    for (std::string_view rest = layout; !rest.empty();) {
        const bool isGroup = rest[0] == '(';
        const std::size_t last = isGroup ? rest.find(')') : 0;
        if (last == std::string_view::npos) {
            refuseLayout(layout, "has a bracket that is never closed");
        }
        const std::string_view inner = rest.substr(1, last - 1);
        if (isGroup && inner.find('(') != std::string_view::npos) {
            refuseLayout(layout, "has brackets inside brackets");
        }
        const std::string unit = isGroup ? withoutRepeats(inner) : std::string(1, rest[0]);
        rest.remove_prefix(last + 1);
        std::uint16_t count = 1;
        if (rest.starts_with('*')) {
            const auto [end, error] =
                std::from_chars(rest.data() + 1, rest.data() + rest.size(), count);
            rest.remove_prefix(error == std::errc() ? end - rest.data() : 0);
        }
        if (letters.size() + count * unit.size() > kMaxLayoutLetters) {
            refuseLayout(layout,
                         fmt::format("spells out to more than {} letters", kMaxLayoutLetters));
        }
        for (; count > 0 && !unit.empty(); --count) {
            letters += unit;
        }
    }
    return letters;
}

} // namespace

std::vector<std::int64_t> parseStageLayout(std::string_view layout) {
    if (layout.size() > kMaxLayoutLetters) {
        refuseLayout(layout, fmt::format("has more than {} letters", kMaxLayoutLetters));
    }
    std::string letters = withoutRepeats(layout);
    std::erase(letters, ',');
    if (!letters.starts_with('e') || !letters.ends_with('l') ||
        letters.find_first_not_of("t|", 1) != letters.size() - 1) {
        refuseLayout(layout, "is not an embedding, then layers, then the loss");
    }
    std::vector<std::int64_t> layers(1);
    for (const char letter : letters) {
        if (letter == '|') {
            layers.push_back(0);
        }
        layers.back() += letter == 't' ? 1 : 0;
    }
    return layers;
}

std::string toStageLayout(const std::vector<std::int64_t>& layersPerStage) {
    std::vector<std::string> stages;
    stages.reserve(layersPerStage.size());
    for (const std::int64_t layers : layersPerStage) {
        stages.push_back(layers > 0 ? fmt::format("t*{}", layers) : "");
    }
    return fmt::format("E{}L", fmt::join(stages, "|"));
}

std::int64_t microbatchGroupSize(std::int64_t microbatches, std::int64_t ranks) {
    const std::int64_t groups = microbatches / ranks;
    std::int64_t size = (microbatches + groups - 1) / groups;
    while (microbatches % size != 0 && microbatches % size < ranks) {
        ++size;
    }
    return size;
}

} // namespace weft::megatron
