// long_run_bench [STEPS]: trains a tiny plan on two ranks from the real window, which goes round
// its run pages, and samples the resident size of every process. It exits with 1 if one is not
// flat.

#include "tests/studio/studio_driver.h"

#include <QApplication>
#include <QFile>
#include <QTest>

#include <fmt/core.h>

#include <algorithm>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr std::int64_t kUsualSteps = 10'000;
/// The window keeps every step's point of each curve. The others need keep nothing.
constexpr double kMostStudioBytesPerStep = 512;
constexpr double kMostOtherBytesPerStep = 64;

constexpr int kSampleMilliseconds = 50;
constexpr int kSamplesPerPage = 6;
constexpr std::array kRunPages{"Monitor", "Explain", "Metrics", "Memory", "Runs"};

constexpr const char* kPlan = R"({"weft": 1, "cluster": {"threads_per_rank": 1},
  "model": {"family": "gpt2", "layers": 2, "hidden": 64, "heads": 2},
  "mesh": {"pp": 2},
  "training": {"seq_len": 32, "global_batch": 16, "micro_batch": 4, "steps": STEPS}})";

/// Empty once the process has gone.
QByteArray statusOf(std::int64_t processId, const QByteArray& key) {
    QFile status(QString("/proc/%1/status").arg(processId));
    const QByteArray text = status.open(QIODevice::ReadOnly) ? status.readAll() : QByteArray();
    for (const QByteArray& line : text.split('\n')) {
        if (line.startsWith(key + ':')) {
            return line.simplified().split(' ').value(1);
        }
    }
    return {};
}

struct WatchedProcess {
    std::string name;
    std::int64_t id = 0;
    double mostBytesPerStep = kMostOtherBytesPerStep;
    std::vector<std::pair<std::int64_t, double>> bytesAtStep;

    void sample(std::int64_t step) {
        if (const double kibibytes = statusOf(id, "VmRSS").toDouble(); kibibytes > 0) {
            bytesAtStep.emplace_back(step, 1024 * kibibytes);
        }
    }

    /// The median of the samples in the steps that lead up to `end`.
    double bytesBefore(std::int64_t end, std::int64_t steps) const {
        std::vector<double> sizes;
        for (const auto& [step, bytes] : bytesAtStep) {
            if (step >= end - steps && step < end) {
                sizes.push_back(bytes);
            }
        }
        WEFT_CHECK(!sizes.empty());
        std::ranges::sort(sizes);
        return sizes[sizes.size() / 2];
    }
};

std::vector<WatchedProcess> processesOf(const RunSnapshot& run) {
    std::vector<WatchedProcess> processes{
        {"studio", QCoreApplication::applicationPid(), kMostStudioBytesPerStep}};
    std::int64_t ancestor = run.memory.front().rank.processId;
    while (statusOf(ancestor, "Name") != "weft") {
        ancestor = statusOf(ancestor, "PPid").toLongLong();
        WEFT_CHECK(ancestor > 0);
    }
    processes.push_back({"supervisor", ancestor});
    for (const RankMemory& memory : run.memory) {
        processes.push_back({fmt::format("rank {}", memory.rank.rank), memory.rank.processId});
    }
    return processes;
}

std::vector<WatchedProcess> watchRun(std::int64_t steps) {
    StudioDriver studio;
    studio.open(studio.write(
        "plan.json", QByteArray(kPlan).replace("STEPS", QByteArray::number(qint64{steps}))));
    studio.click("Run");
    const RunController& run = studio.window().run();
    WEFT_CHECK(
        eventually([&] { return run.snapshot().lastStep && run.snapshot().memory.size() == 2; }));

    std::vector<WatchedProcess> processes = processesOf(run.snapshot());
    for (std::size_t page = 0; run.isActive(); ++page) {
        studio.click(kRunPages[page % kRunPages.size()]);
        for (int sample = 0; sample < kSamplesPerPage; ++sample) {
            QTest::qWait(kSampleMilliseconds);
            for (WatchedProcess& process : processes) {
                process.sample(run.snapshot().lastStep->step);
            }
        }
    }
    WEFT_CHECK(run.snapshot().status == RunStatus::Finished);
    fmt::print("{} steps in {:.0f} s, measured on CPU\n", run.snapshot().lastStep->step,
               run.snapshot().lastStep->elapsedSeconds);
    return processes;
}

/// By the last two fifths of the run, since the log's 5,000 lines and the caches fill before.
bool report(const std::vector<WatchedProcess>& processes, std::int64_t steps) {
    constexpr double kMebibyte = 1 << 20;
    const std::int64_t tenth = steps / 10;
    fmt::print("{:<12}", "MiB at step");
    for (int tenths = 2; tenths <= 10; tenths += 2) {
        fmt::print("{:>9}", tenths * tenth);
    }
    fmt::print("{:>14}{:>7}\n", "bytes a step", "bound");
    bool areFlat = true;
    for (const WatchedProcess& process : processes) {
        const auto bytesAt = [&](int tenths) { return process.bytesBefore(tenths * tenth, tenth); };
        fmt::print("{:<12}", process.name);
        for (int tenths = 2; tenths <= 10; tenths += 2) {
            fmt::print("{:>9.1f}", bytesAt(tenths) / kMebibyte);
        }
        const double growth = (bytesAt(10) - bytesAt(6)) / static_cast<double>(4 * tenth);
        const bool isFlat = growth <= process.mostBytesPerStep;
        fmt::print("{:>14.0f}{:>7.0f}  {}\n", growth, process.mostBytesPerStep,
                   isFlat ? "flat" : "GROWS");
        areFlat = areFlat && isFlat;
    }
    return areFlat;
}

} // namespace

int main(int argc, char** argv) {
    const std::int64_t steps = argc > 1 ? QByteArray(argv[1]).toLongLong() : kUsualSteps;
    if (argc > 2 || steps < kUsualSteps) {
        fmt::print(stderr, "usage: long_run_bench [STEPS], of which there are {} or more\n",
                   kUsualSteps);
        return 2;
    }
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    prepareStudioTests();
    return report(watchRun(steps), steps) ? 0 : 1;
}
