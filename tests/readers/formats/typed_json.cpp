#include "app/studio/document/json_outline.h"
#include "app/studio/look/text.h"
#include "core/base/check.h"
#include "core/base/files.h"
#include "tests/readers/format.h"

#include <fmt/core.h>

namespace weft::readers::typed_json {
namespace {

/// As the studio's JSON pane, whose text may be half typed, and which the forms edit in place.
std::string read(const std::filesystem::path& file) {
    const QString text = studio::toQt(readText(file, 1 << 20));
    const studio::JsonOutline outline(text);
    std::string digest;
    for (const studio::JsonMember* member : outline.membersOf("model")) {
        WEFT_CHECK(member->start <= member->valueStart && member->valueStart <= member->end &&
                   member->end <= text.size());
        digest += member->path + '\n';
    }
    const QString added = studio::withJsonMember(text, "mesh.tp", "2");
    return digest + studio::withJsonMember(added, "model.family", std::nullopt).toStdString();
}

std::string sample(std::int64_t keys) {
    std::string text = R"({"weft": 1, "model": {"family": "g\"pt2")";
    for (std::int64_t key = 0; key < keys; ++key) {
        text += fmt::format(",\n  \"key{}\": [1, {{\"a\": null}}]", key);
    }
    return text + R"(}, "mesh": {"pp": )";
}

Format describe() {
    return {.name = "typed_json",
            .fileName = "plan.json",
            .read = read,
            .sample = sample,
            .usualCount = 2000};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::typed_json
