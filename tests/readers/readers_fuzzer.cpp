// libFuzzer's target: readers_fuzzer --format=NAME CORPUS [libFuzzer's flags]. It seeds the corpus
// with the format's samples. With no arguments it lists the formats.

#include "tests/readers/trial.h"

#include <fmt/core.h>

#include <cstdlib>
#include <optional>

using namespace weft::readers;

namespace {

std::optional<TrialFile> fuzzedFile;

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    constexpr std::string_view kFlag = "--format=";
    const std::string_view flag = *count > 2 ? (*arguments)[1] : "";
    const Format* format =
        flag.starts_with(kFlag) ? formatNamed(flag.substr(kFlag.size())) : nullptr;
    if (format == nullptr) {
        for (const Format& listed : formats()) {
            fmt::print("{}\n", listed.name);
        }
        std::exit(*count == 1 ? 0 : 2);
    }
    if (const std::filesystem::path corpus = (*arguments)[2]; is_directory(corpus)) {
        writeFile(corpus / "small-sample", format->sample(1));
        writeFile(corpus / "sample", format->sample(3));
    }
    fuzzedFile.emplace(*format);
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    fuzzedFile->read({bytes, size});
    return 0;
}
// NOLINTEND(readability-identifier-naming)
