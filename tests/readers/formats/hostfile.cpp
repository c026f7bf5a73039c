#include "runtime/remote/hostfile.h"

#include "tests/readers/formats/refusals.h"

#include <fmt/core.h>

namespace weft::readers::hostfile_format {
namespace {

std::string read(const std::filesystem::path& file) {
    return remote::toHostList(remote::readHostfile(file));
}

std::string numberedHosts(std::int64_t count, int slots) {
    std::string text;
    for (std::int64_t host = 0; host < count; ++host) {
        text += fmt::format("gpu{} slots={}\n", host, slots);
    }
    return text;
}

std::string sample(std::int64_t count) {
    return "# The first rack.\na\na\nb count = 2 max-slots=4 // two are broken\n"
           "/* Lent\n   out. */\nc username=me\n^gpu1\n" +
           numberedHosts(count, 8);
}

void writeManyHosts(const std::filesystem::path& file) {
    writeFile(file, numberedHosts(100'001, 8));
}

void writeManySlots(const std::filesystem::path& file) {
    writeFile(file, numberedHosts(40'000, 65'536));
}

void writeLongLine(const std::filesystem::path& file) {
    writeFile(file, repeated("/* ", 340'000));
}

Format describe() {
    return {.name = "hostfile",
            .fileName = "hosts",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 2'000,
            .excesses = {
                {"size", writeGibibyteHole, "8.00 MiB"},
                {"hosts", writeManyHosts, "100,000 hosts"},
                {"slots", writeManySlots, "16,777,216 slots"},
                {"unclosed comments", writeLongLine, "4,096 bytes"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::hostfile_format
