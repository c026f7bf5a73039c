#include "runtime/launch/manual.h"

#include "core/base/embedded.h"

namespace weft {

std::span<const EmbeddedFile> manualFiles();

std::string manualText() {
    std::string text;
    for (const EmbeddedFile& page : manualFiles()) {
        text += page.text;
        text += '\n';
    }
    return text;
}

} // namespace weft
