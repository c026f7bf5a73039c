#include "core/profile/breakdown.h"
#include "core/profile/profile_reader.h"
#include "tests/readers/format.h"
#include "tests/traces/sample_trace.h"

#include <zlib.h>

namespace weft::readers::profiler_trace {
namespace {

std::string read(const std::filesystem::path& file) {
    const Profile profile = readProfile({file});
    const ProfileBreakdown breakdown = breakDown(profile);
    std::string digest =
        fmt::format("{} {} {}", weft::describe(profile), describeSteps(profile, {}),
                    fmt::join(breakdown.mean.seconds, " "));
    for (const std::vector<NameTotal>& totals : {breakdown.kernels, breakdown.collectives}) {
        for (const NameTotal& total : totals) {
            digest += fmt::format("\n{} {} {}", total.name, total.callsText(), total.seconds);
        }
    }
    return digest;
}

std::string sample(std::int64_t launches) {
    constexpr int kLaunchesPerStep = 1000;
    test::SampleTrace trace{.rank = 1, .worldSize = 2};
    trace.events = {
        R"({"ph": "M", "name": "thread_name", "pid": 0, "tid": 7, "args": {"name": "a"}})",
        R"({"ph": "B", "name": "train", "pid": 1, "tid": 2, "ts": 7853223137049})",
        R"({"ph": "E", "pid": 1, "tid": 2, "ts": 7853223137050.5})"};
    for (std::int64_t launch = 0; launch < launches; ++launch) {
        const double start = 10.0 * launch;
        const std::string correlation = fmt::format(R"("correlation": {})", launch);
        if (launch % kLaunchesPerStep == 0) {
            trace.step(static_cast<int>(launch / kLaunchesPerStep), start,
                       start + 10 * kLaunchesPerStep);
            trace.allReduce("dp", start + 3, start + 20);
        }
        trace.add("cpu_op", "aten::mm", 1, start, start + 3);
        trace.add("cuda_runtime", "cudaLaunchKernel", 1, start + 1, start + 2, correlation);
        trace.add("kernel", fmt::format("gemm{}", launch % 50), 7, start + 2, start + 9,
                  correlation);
    }
    return trace.text();
}

std::string gzipped(std::string text) {
    constexpr int kGzipWindowBits = 15 + 16;
    constexpr int kMemoryLevel = 8;
    z_stream stream{};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, kMemoryLevel,
                 Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, text.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(text.data());
    stream.avail_in = static_cast<uInt>(text.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

void writeThreads(const std::filesystem::path& file) {
    std::string text = "[";
    for (int thread = 0; thread <= 100'000; ++thread) {
        text += fmt::format(R"({{"ph":"E","tid":{}}},)", thread);
    }
    writeFile(file, text);
}

Format describe() {
    return {.name = "profiler_trace",
            .fileName = "rank1.pt.trace.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 30'000,
            .excesses = {
                {"nesting",
                 [](const std::filesystem::path& file) { writeFile(file, repeated("[", 100'000)); },
                 "more than 64 deep"},
                {"a value",
                 [](const std::filesystem::path& file) {
                     writeFile(file, "[\"" + std::string(17 << 20, 'a'));
                 },
                 "limit of 16.0 MiB"},
                {"open events",
                 [](const std::filesystem::path& file) {
                     writeFile(file, "[" + repeated(R"({"ph":"B"},)", 1025));
                 },
                 "more than 1,024 events"},
                {"threads", writeThreads, "limit of 100,000 threads"},
            }};
}

/// gzip's members may follow each other, so this is 4 GiB of text.
void writeBomb(const std::filesystem::path& file) {
    const std::string mebibyte = std::string((1 << 20) - 3, ' ') + "{},";
    writeFile(file, gzipped("[") + repeated(gzipped(mebibyte), 4096));
}

Format describeGzipped() {
    return {.name = "gzipped_trace",
            .fileName = "rank1.pt.trace.json.gz",
            .read = read,
            .sample = [](std::int64_t launches) { return gzipped(sample(launches)); },
            .usualCount = 30'000,
            .excesses = {{"a bomb", writeBomb, "limit of 200 times its size"}}};
}

const Listed kListed(describe);
const Listed kListedGzipped(describeGzipped);

} // namespace
} // namespace weft::readers::profiler_trace
