// Prints each reader's time and memory for a usual file and for one ten times as large, and its
// slowest refusal of a file past its limits: readers_bench [FORMAT]

#include "tests/readers/trial.h"

#include <fmt/core.h>

#include <algorithm>

using namespace weft::readers;

namespace {

constexpr double kMebibyte = 1 << 20;

struct Reading {
    double fileMebibytes = 0;
    Usage usage;

    bool isWhole() const { return usage.hasReturned && !isRefusal(usage.result); }
    double addedMebibytes() const { return static_cast<double>(usage.addedBytes) / kMebibyte; }
};

Reading timeReading(const TrialFile& file) {
    Reading reading{static_cast<double>(std::filesystem::file_size(file.path())) / kMebibyte};
    constexpr double kLongEnoughSeconds = 0.5;
    for (int turn = 0; turn < 3 && reading.usage.processorSeconds < kLongEnoughSeconds; ++turn) {
        const Usage usage = measured([&] { return file.read(); });
        if (turn == 0 || usage.processorSeconds < reading.usage.processorSeconds) {
            reading.usage = usage;
        }
    }
    return reading;
}

Reading timeSample(const Format& format, std::int64_t count) {
    const TrialFile file(format);
    writeFile(file.path(), format.sample(count));
    return timeReading(file);
}

/// Returns whether it read both files.
bool printRow(const Format& format) {
    const Reading usual = timeSample(format, format.usualCount);
    const Reading tenfold = timeSample(format, 10 * format.usualCount);
    double refusalSeconds = 0;
    double refusalMebibytes = 0;
    for (const Excess& excess : format.excesses) {
        const TrialFile file(format);
        excess.write(file.path());
        const Reading refusal = timeReading(file);
        refusalSeconds = std::max(refusalSeconds, refusal.usage.processorSeconds);
        refusalMebibytes = std::max(refusalMebibytes, refusal.addedMebibytes());
    }
    fmt::print(
        "{:20}{:9.2f}{:9.1f}{:7.0f}{:9.1f}{:7.0f}{:9.1f}{:8.1f}{:9.1f}{:7.0f}\n", format.name,
        usual.fileMebibytes, 1e3 * usual.usage.processorSeconds, usual.addedMebibytes(),
        1e3 * tenfold.usage.processorSeconds, tenfold.addedMebibytes(),
        tenfold.usage.processorSeconds / usual.usage.processorSeconds,
        tenfold.addedMebibytes() / usual.addedMebibytes(), 1e3 * refusalSeconds, refusalMebibytes);
    if (!tenfold.isWhole()) {
        fmt::print("  not read: {}\n", tenfold.usage.result);
    }
    return usual.isWhole() && tenfold.isWhole();
}

} // namespace

int main(int count, char** arguments) {
    fmt::print("{:20}{:>25}{:>16}{:>17}{:>16}\n", "Measured on CPU", "Usual", "Tenfold", "Growth",
               "Worst refusal");
    fmt::print("{:20}{:>9}{:>9}{:>7}{:>9}{:>7}{:>9}{:>8}{:>9}{:>7}\n", "", "file MiB", "ms", "MiB",
               "ms", "MiB", "time", "memory", "ms", "MiB");
    bool readsAll = true;
    for (const Format& format : formats()) {
        if (count == 1 || format.name == arguments[1]) {
            readsAll = printRow(format) && readsAll;
        }
    }
    return readsAll ? 0 : 1;
}
