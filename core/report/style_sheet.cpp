#include "core/report/style_sheet.h"

#include "core/base/embedded.h"
#include "core/report/palette.h"

#include <fmt/core.h>

namespace weft {
std::span<const EmbeddedFile> reportStyleFiles();
}

namespace weft::report {
namespace {

std::string colorRule(std::initializer_list<std::pair<const char*, palette::Rgb>> colors) {
    std::string rule = ":root {";
    for (const auto& [name, color] : colors) {
        rule += fmt::format(" --{}: #{:06x};", name, color);
    }
    return rule + " }\n";
}

std::string schemeRule(const palette::Scheme& scheme) {
    return colorRule({{"window", scheme.window},
                      {"surface", scheme.surface},
                      {"border", scheme.border},
                      {"ink", scheme.ink},
                      {"muted", scheme.mutedInk},
                      {"simulated", scheme.accent},
                      {"measured", scheme.measured},
                      {"error", scheme.error},
                      {"warning", scheme.warning}});
}

} // namespace

std::string styleSheet() {
    using namespace palette;
    const std::string dataRule = colorRule({{"blue", kBlue},
                                            {"sky", kSky},
                                            {"amber", kAmber},
                                            {"straw", kStraw},
                                            {"vermilion", kVermilion},
                                            {"teal", kTeal},
                                            {"violet", kViolet},
                                            {"rose", kRose},
                                            {"slate", kSlate}});
    return fmt::format("{}{}@media screen and (prefers-color-scheme: dark) {{\n{}}}\n{}", dataRule,
                       schemeRule(kLight), schemeRule(kDark), reportStyleFiles().front().text);
}

} // namespace weft::report
