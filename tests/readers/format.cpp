#include "tests/readers/format.h"

#include "core/base/check.h"

#include <algorithm>
#include <fstream>

namespace weft::readers {

std::vector<Format>& formats() {
    static std::vector<Format> listed;
    return listed;
}

const Format* formatNamed(std::string_view name) {
    const auto found = std::ranges::find(formats(), name, &Format::name);
    return found == formats().end() ? nullptr : &*found;
}

void writeFile(const std::filesystem::path& file, std::string_view bytes) {
    std::ofstream stream(file, std::ios::binary);
    stream << bytes << std::flush;
    WEFT_CHECK(stream.good());
}

std::string repeated(std::string_view text, std::int64_t times) {
    std::string whole;
    whole.reserve(text.size() * times);
    for (std::int64_t time = 0; time < times; ++time) {
        whole += text;
    }
    return whole;
}

} // namespace weft::readers
