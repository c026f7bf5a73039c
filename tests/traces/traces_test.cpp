#include "core/base/units.h"
#include "core/profile/breakdown.h"
#include "core/profile/chrome_trace.h"
#include "core/profile/profile_reader.h"
#include "core/report/figures.h"
#include "core/report/report.h"
#include "tests/support/random_objectives.h"
#include "tests/support/random_plans.h"
#include "tests/support/weft_process.h"
#include "tests/traces/export_checks.h"
#include "tests/traces/sample_trace.h"

#include <QJsonArray>

#include <zlib.h>

#include <bitset>

using namespace weft;
using namespace weft::test;

namespace {

namespace fs = std::filesystem;

/// In microseconds: compute, exposed, copies, idle, and then overlapped.
using Parts = std::array<std::int64_t, 5>;

Parts partsOf(const TimeSplit& split) {
    Parts parts{};
    std::ranges::transform(split.seconds, parts.begin(),
                           [](double seconds) { return std::llround(seconds * 1e6); });
    parts.back() = std::llround(split.overlappedSeconds * 1e6);
    return parts;
}

Profile profileOf(const std::vector<std::string>& texts, const ProfileReading& reading = {}) {
    const TemporaryFolder folder;
    std::vector<fs::path> files;
    files.reserve(texts.size());
    for (const std::string& text : texts) {
        files.push_back(folder.write(fmt::format("trace{}.json", files.size()), text));
    }
    return readProfile(files, reading);
}

std::string refusalOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const InputError& error) {
        return std::string(error.what()) + "\n" + error.remedy();
    }
    return "nothing was refused";
}

std::string gzipped(const std::string& text) {
    const TemporaryFolder folder;
    gzFile file = gzopen((folder / "packed").c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return contentsOf(folder / "packed");
}

SampleTrace longTrace(int kernels) {
    SampleTrace trace;
    for (int index = 0; index < kernels; ++index) {
        trace.kernel("gemm", 7, 10.0 * index, 10.0 * index + 7);
    }
    return trace;
}

std::string chromeTraceOf(const TracedSteps& traced) {
    std::string text;
    writeChromeTrace(traced, [&text](std::string_view piece) { text += piece; });
    return text;
}

std::int64_t sendsIn(const RankTimeline& timeline) {
    return std::ranges::count(timeline.spans, Stream::Send, &Span::stream);
}

} // namespace

class TracesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void overlappingWorkCountsOnce() {
        SampleTrace trace;
        trace.step(3, 0, 40);
        trace.kernel("gemm", 7, 0, 10);
        trace.kernel("softmax", 8, 5, 15);
        trace.allReduce("TENSOR", 12, 24);
        trace.add("gpu_memcpy", "Memcpy HtoD", 7, 22, 30);
        // Neither of these is work of the GPU.
        trace.add("cpu_op", "aten::mm", 1, 0, 39);
        trace.add("gpu_user_annotation", "ProfilerStep#3", 7, 0, 30);

        const Profile profile = profileOf({trace.text()});
        const ProfileBreakdown breakdown = breakDown(profile);
        QCOMPARE(partsOf(breakdown.mean), (Parts{15, 9, 6, 10, 3}));
        QCOMPARE(describe(profile), "1 rank, NVIDIA H100, nccl");
        QCOMPARE(profile.origin, ProfileOrigin::MeasuredOnGpu);
        QCOMPARE(breakdown.kernels.size(), 2U);
        QCOMPARE(breakdown.collectives.at(0).name,
                 std::string("allreduce over TENSOR: ") + kAllReduce);
        QCOMPARE(breakdown.collectives.at(0).exposedSeconds, 9e-6);
    }

    void breakdownMatchesACountOfTicks_data() { addSeeds(20); }
    void breakdownMatchesACountOfTicks() {
        QFETCH(int, seed);
        constexpr int kTicks = 400;
        std::mt19937 random(seed);
        SampleTrace trace;
        trace.step(1, 0, kTicks);
        std::array<std::bitset<kTicks>, 3> busy;
        for (int event = 0; event < 40; ++event) {
            const auto kind = random() % 3;
            const int start = static_cast<int>(random() % (kTicks - 30));
            const int end = start + static_cast<int>(random() % 30);
            trace.add(kind == 2 ? "gpu_memset" : "kernel", kind == 1 ? kAllReduce : "work",
                      static_cast<int>(random() % 2), start, end);
            for (int tick = start; tick < end; ++tick) {
                busy[kind].set(tick);
            }
        }
        const auto ticks = [](const auto& set) { return static_cast<std::int64_t>(set.count()); };
        const auto& [compute, traffic, copies] = busy;
        const Profile profile = profileOf({trace.text()});
        QCOMPARE(
            partsOf(breakDown(profile).mean),
            (Parts{ticks(compute), ticks(traffic & ~compute), ticks(copies & ~traffic & ~compute),
                   ticks(~(compute | traffic | copies)), ticks(traffic & compute)}));

        std::size_t events = 0;
        for (const ProfileTrack& track : profile.ranks.front().tracks) {
            std::vector<double> rowEnds(track.depths);
            for (const ProfileEvent& event : track.events) {
                QVERIFY(event.startSeconds >=
                        std::exchange(rowEnds.at(event.depth), event.endSeconds));
                ++events;
            }
        }
        QCOMPARE(events, trace.events.size());
    }

    void aStepLastsUntilItsLastKernel() {
        SampleTrace trace;
        trace.step(1, 0, 10);
        trace.step(2, 10, 20);
        trace.add("cuda_runtime", "cudaLaunchKernel", 1, 2, 3, R"("correlation": 51)");
        trace.add("cuda_runtime", "cudaLaunchKernel", 1, 12, 13, R"("correlation": 52)");
        trace.add("kernel", "first", 7, 4, 30, R"("correlation": 51)");
        trace.add("kernel", "second", 7, 31, 50, R"("correlation": 52)");
        const Profile profile = profileOf({trace.text()});
        QCOMPARE(partsOf(breakDown(profile, 1).mean), (Parts{26, 0, 0, 4, 0}));
        QCOMPARE(partsOf(breakDown(profile, 2).mean), (Parts{19, 0, 0, 1, 0}));
        QCOMPARE(breakDown(profile, 2).kernels.at(0).name, "second");
        QCOMPARE(breakDown(profile).kernels.at(0).calls, 0.5);
        WEFT_VERIFY_CONTAINS(refusalOf([&] { breakDown(profile, 7); }),
                             "no step 7\nChoose from 1, 2.");
    }

    void withoutAGpuOperatorsCompute() {
        SampleTrace trace;
        trace.step(1, 0, 100);
        trace.add("python_function", "train.py(9): main", 1, 0, 100);
        trace.add("cpu_op", "aten::linear", 1, 0, 30);
        trace.add("cpu_op", "aten::addmm", 1, 5, 25);
        // It calls a collective and waits for it, so only its last child computes.
        trace.add("cpu_op", "ReduceBackward", 1, 40, 90);
        trace.add("cpu_op", "c10d::allreduce_", 1, 41, 42);
        trace.add("user_annotation", "gloo:all_reduce", 2, 42, 80);
        trace.add("cpu_op", "aten::div", 1, 85, 90);
        const Profile profile = profileOf({trace.text()});
        const ProfileBreakdown breakdown = breakDown(profile);
        QCOMPARE(profile.origin, ProfileOrigin::MeasuredOnCpu);
        QCOMPARE(partsOf(breakdown.mean), (Parts{35, 38, 0, 27, 0}));
        QCOMPARE(breakdown.kernels.at(0).name, "aten::addmm");
        QCOMPARE(breakdown.kernels.at(1).seconds, 10e-6);
        WEFT_VERIFY_CONTAINS(toText(profile.diagnostics), "ProfilerActivity.CUDA");
    }

    void readsTheFormatsOtherForms() {
        // An unclosed list with a byte-order mark, an old category, and a name that is not UTF-8.
        std::string text =
            "\xEF\xBB\xBF[\r\n"
            "{'ph':'B','cat':'Kernel','name':'outer','pid':'a','ts':'1700000000000000.001'},"
            "{'ph':'B','name':'caf\xE9','pid':'a','ts':1700000000000001,'args':{'x':NaN}},"
            "{'ph':'E','pid':'a','ts':1700000000000002.5},"
            "{'ph':'X','name':'timeless','pid':'a','dur':1},"
            "{'ph':'X','cat':'Trace','pid':'Spans','tid':'','ts':0,'dur':9},"
            "{'ph':'E','pid':'a','ts':1.70000000000001e15},";
        std::ranges::replace(text, '\'', '"');
        const Profile profile = profileOf({text});
        const RankProfile& rank = profile.ranks.at(0);
        QCOMPARE(rank.tracks.size(), 1U);
        const std::vector<ProfileEvent>& events = rank.tracks.front().events;
        QCOMPARE(rank.names.at(events.at(0).name), "outer");
        QCOMPARE(events.at(0).endSeconds, 9999e-9);
        QCOMPARE(events.at(1).time().length(), 1500e-9);
        QCOMPARE(events.at(1).depth, 1);
        WEFT_VERIFY_CONTAINS(toText(profile.diagnostics), "left out 1 event without a sound start");
        QCOMPARE(describeSteps(profile, {}), "whole trace");
    }

    void readsAFolderOfRanks() {
        const TemporaryFolder folder;
        SampleTrace trace = longTrace(2000);
        trace.worldSize = 8;
        trace.rank = 5;
        folder.write("a.pt.trace.json.gz", gzipped(trace.text()));
        trace.rank = 2;
        folder.write("earlier.json", trace.text());
        trace.baseNanoseconds += 3'000'000;
        folder.write("later.JSON", trace.text());
        const fs::path plan =
            folder.write("plan.json", R"({"weft": 1, "name": "traceEvents of mine"})");

        std::vector<double> shares;
        const Profile profile =
            readProfile({folder.path()}, {[&](double share) { shares.push_back(share); }});
        QCOMPARE(describe(profile), "2 of 8 ranks, NVIDIA H100, nccl");
        QCOMPARE(profile.ranks.at(0).file.filename(), "later.JSON");
        QCOMPARE(profile.ranks.at(0).tracks.at(0).events.at(0).startSeconds, 3e-3);
        QCOMPARE(profile.ranks.at(1).rank, 5);
        QCOMPARE(profile.ranks.at(1).tracks.at(0).events.size(), 2000U);
        WEFT_VERIFY_CONTAINS(toText(profile.diagnostics), "earlier.json");
        QVERIFY(shares.size() > 3 && std::ranges::is_sorted(shares) && shares.back() == 1);
        QVERIFY(isProfile(folder.path()) && isProfile(folder / "earlier.json"));
        QVERIFY(!isProfile(plan) && !isProfile(folder / "absent") &&
                !isProfile(WEFT_FIXTURES "/run-v1"));
    }

    void findsTheClocksOfHosts() {
        // Rank 2 shares a group only with rank 1, and rank 3 is late by a clock that is right.
        const std::array<double, 4> ahead{0, 5000, -700, 0};
        const std::array<std::vector<std::string>, 4> groups{
            {{"a", "c"}, {"a", "b"}, {"b"}, {"c"}}};
        std::vector<std::string> texts;
        for (int rank = 0; rank < 4; ++rank) {
            SampleTrace trace{rank, 4, fmt::format("node{}", rank)};
            trace.originMicroseconds += ahead[rank];
            trace.step(1, 0, 900);
            for (const std::string& group : groups[rank]) {
                for (const double start : {100, 400, 700}) {
                    const double own = start + 60 * (group[0] - 'a');
                    trace.allReduce(group, own + 5 * rank, own + (rank == 3 ? 43 : 40));
                }
            }
            texts.push_back(trace.text());
        }
        const Profile profile = profileOf(texts);
        for (const RankProfile& rank : profile.ranks) {
            WEFT_VERIFY_NEAR(rank.clockOffsetSeconds, ahead[rank.rank] * 1e-6, 1e-12);
            WEFT_VERIFY_NEAR(rank.steps.at(0).startSeconds, 0.0, 1e-12);
        }
        WEFT_VERIFY_CONTAINS(toText(profile.diagnostics), "node1\" was 5.00 ms ahead");
    }

    void namesWhatItCannotRead() {
        const std::string whole = longTrace(2000).text();
        const std::string packed = gzipped(whole);
        std::string damaged = packed;
        damaged[damaged.size() - 6] ^= 1;
        const std::vector<std::pair<std::string, std::string>> cases{
            {whole.substr(0, whole.size() / 2), "trace0.json is cut off after"},
            {packed.substr(0, packed.size() / 2), "trace0.json is cut off after"},
            {packed.substr(0, packed.size() - 4), "and 2,000 events"},
            {damaged, "cannot unpack"},
            {"", "is cut off after 0 B"},
            {"{\"traceEvents\": [\n{},\n{\"ph\": X}]}", "trace0.json, line 3 is not JSON"},
            {R"({"weft": 1})", "has no traceEvents"},
            {R"({"traceEvents": [{"ph": "M"}]})", "no events with a start and a duration"},
            {std::string(100'000, '['), "nest more than 64 deep"},
            {"[\"" + std::string(17 << 20, 'a'), "over the limit of 16.0 MiB"},
        };
        for (const auto& [text, words] : cases) {
            WEFT_VERIFY_CONTAINS(refusalOf([&] { profileOf({text}); }), words);
        }
        WEFT_VERIFY_CONTAINS(refusalOf([&] { profileOf({whole}, {.maxEvents = 1000}); }),
                             "more than the limit of 1,000 events");
        WEFT_VERIFY_CONTAINS(refusalOf([] { readProfile({TemporaryFolder().path()}); }),
                             "holds no trace");
    }

    void stopsWhenCancelled() {
        std::stop_source stop;
        int reports = 0;
        const auto cancel = [&](double) {
            ++reports;
            stop.request_stop();
        };
        QVERIFY_THROWS_EXCEPTION(std::runtime_error,
                                 profileOf({longTrace(5000).text()}, {cancel, stop.get_token()}));
        QCOMPARE(reports, 1);
    }

    void anyPlanExportsAndComesBack_data() { addSeeds(24); }
    void anyPlanExportsAndComesBack() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        const auto schedule = seed % 8 == 0 ? std::optional(ScheduleKind::PipeDream) : std::nullopt;
        const Plan plan = seed % 8 == 7 ? randomPreferencePlan(random, 8, Objective::Rlhf)
                                        : randomPlan(random, 8, schedule);
        const auto study = std::make_shared<const Study>(studyOf(plan));
        const Prediction& prediction = *study->prediction;
        std::int64_t sends = 0;
        std::int64_t kernels = 0;
        std::int64_t peakBytes = 0;
        for (const RankPrediction& rank : prediction.ranks) {
            sends += sendsIn(rank.timeline);
            for (const Span& span : rank.timeline.spans) {
                kernels += span.sliceCount;
            }
            for (const MemoryPoint& point : rank.timeline.memory) {
                peakBytes = std::max(peakBytes, totalOf(point.bytes));
            }
        }

        const std::string text = chromeTraceOf(tracedStepsOf(study));
        const TraceReading reading = readAsPerfetto(QByteArray::fromStdString(text));
        QVERIFY2(reading.faults.empty(), reading.faults.empty() ? "" : reading.faults[0].c_str());
        QCOMPARE(reading.kernels, kernels);
        QCOMPARE(reading.peakLiveBytes, peakBytes);
        QCOMPARE(std::ssize(reading.flows), sends);
        for (const TraceReading::Flow& flow : reading.flows) {
            QCOMPARE(flow.to, flow.from.substr(std::strlen("send_")) + " arrives");
        }

        const Profile profile = profileOf({text});
        const ProfileBreakdown measured = breakDown(profile);
        const PlannedBreakdown planned = breakDownBeside(*study, profile, measured);
        QCOMPARE(profile.origin, ProfileOrigin::Simulated);
        QCOMPARE(planned.stages.size(), prediction.ranks.size());
        // Each end of each kernel was rounded to a nanosecond.
        const double tolerance = 2e-9 * static_cast<double>(kernels);
        for (const PlannedBreakdown::Stage& stage : planned.stages) {
            const TimeSplit& split = measured.ranks[stage.rows.at(0)].mean;
            WEFT_VERIFY_NEAR(split.stepSeconds(), prediction.stepSeconds, 4e-9);
            WEFT_VERIFY_NEAR(split.overlappedSeconds, stage.split.overlappedSeconds, tolerance);
            for (const TimeUse use : allValues<TimeUse>()) {
                WEFT_VERIFY_NEAR(split.seconds[use], stage.split.seconds[use], tolerance);
            }
        }
        QCOMPARE(readPage(planReport(*study, "drawn")).fault, "");
    }

    void overlappingCallsGetThreadsOfTheirOwn() {
        auto timeline = std::make_shared<RankTimeline>(RankTimeline{.names = {"\"</call>\n"}});
        timeline->slices = {{0, 10e-6}};
        timeline->spans = {{.endSeconds = 10e-6, .sliceCount = 1},
                           {.startSeconds = 5e-6, .endSeconds = 15e-6, .sliceCount = 1, .lane = 1}};
        const std::string text = chromeTraceOf(
            {ProfileOrigin::MeasuredOnGpu, 1, {{0, {}}}, {{1, 0, 20e-6, {{0, timeline}}}}});
        QVERIFY(readAsPerfetto(QByteArray::fromStdString(text)).faults.empty());
        const ProfileBreakdown breakdown = breakDown(profileOf({text}));
        QCOMPARE(partsOf(breakdown.mean), (Parts{15, 0, 0, 5, 0}));
        QCOMPARE(breakdown.kernels.at(0).name, timeline->names.front());
        QCOMPARE(breakdown.kernels.at(0).seconds, 20e-6);
    }

    void filesForRanksLeaveOutUntimedSteps() {
        const auto idle = std::make_shared<RankTimeline>();
        const TracedSteps traced{
            ProfileOrigin::MeasuredOnCpu,
            1,
            {{0, {}}},
            {{1, 0, 2, {{0, idle}}}, {9, 20, 2, {{0, idle}}}, {10, 23, 2, {{0, idle}}}}};
        const TemporaryFolder folder;
        QCOMPARE(readProfile(writeRankTraces(traced, folder.path())).endSeconds, 7.0);
        QCOMPARE(profileOf({chromeTraceOf(traced)}).endSeconds, 25.0);
    }

    void filesForRanksKeepOverlappingStepsApart() {
        const auto late = std::make_shared<RankTimeline>(
            RankTimeline{.names = {"a"}, .spans = {{.startSeconds = 0.5, .endSeconds = 3}}});
        const TracedSteps traced{ProfileOrigin::MeasuredOnCpu,
                                 1,
                                 {{0, {}}},
                                 {{1, 0, 2, {{0, late}}}, {9, 20, 2, {{0, late}}}}};
        const TemporaryFolder folder;
        QCOMPARE(readProfile(writeRankTraces(traced, folder.path())).endSeconds, 6.0);
    }

    void aRunExportsFromTheCommandLine() {
        Plan plan = tinyPlan();
        plan.mesh.pp = 2;
        plan.mesh.dp = 2;
        plan.name = "<script>alert(\"&\")</script>";
        WeftProcess weft;
        QCOMPARE(weft.run(plan).status, 0);
        const RunRecord record = weft.record();

        const Outcome trace = weft(QStringList{"export", "run", "--to", "chrome-trace"});
        const TraceReading reading = readAsPerfetto(QByteArray::fromStdString(trace.out));
        QVERIFY(reading.faults.empty());
        QVERIFY(std::ssize(reading.flows) >= 4 * sendsIn(record.ranks.at(0).timeline->timeline));
        for (const TraceReading::Flow& flow : reading.flows) {
            QCOMPARE(std::abs(flow.toRank - flow.fromRank), 2);
        }

        const QStringList toFolder{"export", "run", "--to", "chrome-trace", "--out"};
        QCOMPARE(weft(toFolder + QStringList{"ranks"}).status, 0);
        WEFT_VERIFY_CONTAINS(weft(toFolder + QStringList{"run"}).err, "would be taken for a rank");
        const QJsonObject found =
            weft(QStringList{"profile", "ranks", "--plan", "plan.json", "--step", "3", "--json"})
                .json();
        QCOMPARE(found["origin"].toString(), "measured on CPU");
        QCOMPARE(found["ranks"][3]["simulated"]["stage"].toString(), "stage 1");
        double kernelSeconds = 0;
        for (const Slice& slice : record.ranks.at(3).timeline->timeline.slices) {
            kernelSeconds += slice.stream == Stream::Compute ? slice.seconds : 0;
        }
        WEFT_VERIFY_NEAR(found["ranks"][3]["compute_seconds"].toDouble(), kernelSeconds, 1e-6);

        const PageReading page = readPage(weft(QStringList{"export", "run", "--to", "report"}).out);
        QCOMPARE(page.fault, "");
        QCOMPARE(page.pictures, 3);
        WEFT_VERIFY_CONTAINS(page.text, *plan.name + " · run|");
        WEFT_VERIFY_CONTAINS(page.text, "measured on CPU|4 ranks|Step time|" +
                                            formatSeconds(record.medianStepSeconds()));
        const QJsonObject gap = weft(QStringList{"analyze", "run", "--json"}).json();
        WEFT_VERIFY_CONTAINS(page.text,
                             "|Step|" + formatSeconds(gap["predicted_seconds"].toDouble()) + "|" +
                                 formatSeconds(gap["measured_seconds"].toDouble()));
    }

    void aReportOutlivesItsRunsPlan() {
        const TemporaryFolder folder;
        folder.write("events.jsonl", contentsOf(WEFT_FIXTURES "/run-v1/events.jsonl"));
        const PageReading page = readPage(runReport({folder.path()}, kHost));
        QCOMPARE(page.fault, "");
        WEFT_VERIFY_CONTAINS(page.text, "the run is not set against its plan");
        WEFT_VERIFY_CONTAINS(page.text, "Loss|5.5283|");
    }

    void aPlansReportIsSmallAndSimulated() {
        Plan plan = examplePlan("llama3-70b-h100");
        plan.name = "caf\xE9 \x01";
        const std::string html = planReport(studyOf(plan), {});
        const PageReading page = readPage(html);
        QCOMPARE(page.fault, "");
        WEFT_VERIFY_CONTAINS(page.text, "70,553,706,496 parameters");
        QVERIFY(page.text.find("measured on") == std::string::npos);
        QVERIFY(html.size() < 500'000);
    }

    void aThinnedCurveKeepsItsSpike() {
        report::Curve curve;
        for (int step = 0; step < 200'000; ++step) {
            curve.points.push_back({static_cast<double>(step), step == 123'457 ? 10.0 : 0.0});
        }
        curve.points[5].y = std::nan("");
        const std::string svg = report::curveFigure({"step", "loss"}, {curve}).source;
        const std::string points = svg.substr(svg.find("<polyline"));
        // The top of the plot, where the axis ends at 10.
        WEFT_VERIFY_CONTAINS(points, ",22.0 ");
        QVERIFY(svg.size() < 20'000 && svg.find("nan") == std::string::npos);
    }
};

QTEST_GUILESS_MAIN(TracesTest)
#include "traces_test.moc"
