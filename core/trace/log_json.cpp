#include "core/trace/log_json.h"

namespace weft {
namespace {

/// Asked before parsing, which would take fifty bytes for each bracket.
bool nestsTooDeep(std::string_view line) {
    int depth = 0;
    bool isInText = false;
    for (std::size_t at = 0; at < line.size() && depth <= kMaxJsonDepth; ++at) {
        const char letter = line[at];
        if (letter == '"') {
            isInText = !isInText;
        } else if (isInText) {
            at += letter == '\\' ? 1 : 0;
        } else if (letter == '[' || letter == '{') {
            ++depth;
        } else if (letter == ']' || letter == '}') {
            --depth;
        }
    }
    return depth > kMaxJsonDepth;
}

} // namespace

Json parseLogLine(std::string_view line) {
    Json json = nestsTooDeep(line) ? Json() : Json::parse(line, nullptr, false);
    return json.is_object() ? std::move(json) : Json();
}

} // namespace weft
