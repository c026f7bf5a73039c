#include "core/interchange/shell/conditions.h"

#include "core/interchange/shell/arithmetic.h"
#include "core/interchange/shell/unknown.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

namespace weft::shell {
namespace {

using Words = std::span<const std::string>;
using Truth = std::optional<bool>;

Truth compare(const std::string& left, const std::string& relation, const std::string& right,
              Effort& effort) {
    if (relation == "=" || relation == "==" || relation == "!=") {
        return matchesPattern(left, right, effort) == (relation != "!=");
    }
    constexpr std::pair<const char*, const char*> kRelations[] = {
        {"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"}, {"-le", "<="}, {"-gt", ">"}, {"-ge", ">="}};
    for (const auto& [name, sign] : kRelations) {
        if (relation == name) {
            const auto result = evaluateArithmetic(fmt::format("{} {} {}", left, sign, right));
            return result ? Truth(*result != 0) : std::nullopt;
        }
    }
    return std::nullopt;
}

Truth evaluateTerm(Words words, Effort& effort) {
    const bool isNegated = !words.empty() && words[0] == "!";
    words = words.subspan(isNegated ? 1 : 0);
    if (words.empty() || std::ranges::any_of(words, hasOpaqueValue)) {
        return std::nullopt;
    }
    Truth truth;
    if (words.size() == 3) {
        truth = compare(words[0], words[1], words[2], effort);
    } else if (words.size() == 1 || (words.size() == 2 && (words[0] == "-n" || words[0] == "-z"))) {
        truth = withoutUnknowns(words.back()).empty() == (words[0] == "-z");
    }
    return truth ? Truth(*truth != isNegated) : std::nullopt;
}

/// One term that is `deciding` decides the whole, whatever the others are.
Truth evaluateJoined(Words words, bool deciding, Effort& effort) {
    const auto isJoint = [deciding](const std::string& word) {
        return deciding ? word == "||" || word == "-o" : word == "&&" || word == "-a";
    };
    bool isKnown = true;
    for (auto first = words.begin();;) {
        const auto joint = std::find_if(first, words.end(), isJoint);
        const Truth term = deciding ? evaluateJoined({first, joint}, false, effort)
                                    : evaluateTerm({first, joint}, effort);
        if (term == deciding) {
            return term;
        }
        isKnown = isKnown && term.has_value();
        if (joint == words.end()) {
            return isKnown ? Truth(!deciding) : std::nullopt;
        }
        first = joint + 1;
    }
}

} // namespace

std::optional<bool> evaluateTest(std::span<const std::string> words, Effort& effort) {
    return evaluateJoined(words, true, effort);
}

bool matchesPattern(const std::string& text, const std::string& pattern, Effort& effort) {
    // What follows a star is tried at every place of the text, and a bracket is read to its end.
    const bool searches = pattern.find_first_of("*[") != std::string::npos;
    effort.spendOnBytes(text.size() * (searches ? pattern.size() : 1));
    return ::fnmatch(withoutUnknowns(pattern).c_str(), withoutUnknowns(text).c_str(), 0) == 0;
}

} // namespace weft::shell
