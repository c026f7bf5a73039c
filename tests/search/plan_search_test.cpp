#include "core/plan/plan_file.h"
#include "core/plan/stack_gaps.h"
#include "core/search/reasons.h"
#include "core/search/tree.h"
#include "core/sim/step_parts.h"
#include "tests/search/small_searches.h"

#include <fmt/format.h>

#include <map>
#include <set>

using namespace weft;
using namespace weft::search;
using namespace weft::test;

namespace {

Stack stackOf(int seed) {
    return allValues<Stack>()[seed % kEnumCount<Stack>];
}

/// Llama 3 8B on 16 H100s, with a mesh for 8.
Plan llamaOnTwoNodes() {
    Plan plan = examplePlan("llama3-8b-h100");
    plan.cluster = {"h100-sxm", 2, 8};
    plan.mesh = {.dp = 8};
    plan.training.globalBatch = 32;
    return plan;
}

/// The documented rule, over plans that come fastest first.
std::vector<double> distinctSecondsOf(const std::vector<std::pair<double, Settings>>& ranked,
                                      std::size_t places, std::size_t meshes) {
    std::map<MeshSizes, std::set<std::tuple<ScheduleKind, int, int, Recompute>>> listed;
    std::vector<double> seconds;
    for (const auto& [time, settings] : ranked) {
        auto& ofMesh = listed[settings.mesh];
        const bool isAlone = meshes == 1;
        const std::tuple family(
            settings.order.schedule, isAlone || settings.mesh.pp == 1 ? settings.zero.stage : 0,
            isAlone ? settings.microBatch : 0, isAlone ? settings.recompute : Recompute::None);
        if (seconds.size() < places &&
            ofMesh.size() < std::max<std::size_t>(2, (places + meshes - 1) / meshes) &&
            ofMesh.insert(family).second) {
            seconds.push_back(time);
        }
    }
    return seconds;
}

Plan withOddities(Plan plan, std::mt19937_64& random) {
    if (plan.cluster.nodes % 2 == 0 && random() % 4 == 0) {
        plan.cluster.device = ClusterPlan().device;
        plan.cluster.nodeDevices = {"h100-sxm", "a100-40gb"};
    } else if (plan.stack == Stack::Weft && random() % 4 == 0) {
        plan.cluster.device = "cpu";
    }
    if (random() % 4 == 0) {
        plan.mesh.order = {Axis::Pipeline, Axis::Tensor, Axis::Data, Axis::Context};
    }
    plan.training.globalBatch *= random() % 2 == 0 ? 1 : 4;
    plan.pipeline.splitBackward = plan.stack == Stack::Weft && random() % 8 == 0;
    return plan;
}

std::shared_ptr<const Split> shuffled(Split split, const Space& space, std::mt19937_64& random) {
    std::vector<std::int64_t>& layers = split.choices.layers;
    const std::size_t from = random() % layers.size();
    const bool mayBeEmpty =
        (from == 0 || from + 1 == layers.size()) && space.model().family != Family::Mlp;
    if (layers[from] > (mayBeEmpty ? 0 : 1)) {
        --layers[from];
        ++layers[random() % layers.size()];
    }
    for (std::size_t stage = 0; stage < layers.size(); ++stage) {
        split.choices.recompute.push_back(static_cast<Recompute>(random() % 3));
    }
    return std::make_shared<Split>(split);
}

} // namespace

class PlanSearchTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// The ring hides its traffic, and so has no share in the waits for the tensor axis.
    void trafficIsChargedOnlyForWhatItHoldsUp() {
        Plan plan = examplePlan("llama3-8b-h100");
        plan.cluster.nodes = 1;
        plan.mesh = {.tp = 4, .cp = 2};
        const Study study = studyOf(plan);
        const StepParts parts = partsOfStep(*study.job, *study.program, *study.prediction);
        const Breakdown spent = breakdownOf(study);
        QVERIFY(parts[StepPart::TensorTraffic] > 10 * parts[StepPart::ContextTraffic]);
        QVERIFY(spent[Cost::TensorTraffic] >= parts[StepPart::TensorTraffic] * (1 - 1e-9));
        QVERIFY(spent[Cost::ContextTraffic] <=
                parts[StepPart::ContextTraffic] + parts[StepPart::Interference]);
    }

    void noBoundExceedsTheSimulatedFigure_data() { addSeeds(24); }
    void noBoundExceedsTheSimulatedFigure() {
        QFETCH(int, seed);
        std::mt19937_64 random(seed);
        const Plan problem = withOddities(
            drawSmallProblem(seed % 2 == 0 ? Stack::Weft : stackOf(seed / 2), random), random);
        const Request request = requestFor(
            problem,
            seed % 8 == 0
                ? std::vector<std::string>{"precision=bf16",
                                           "schedule=auto,terapipe,pipedream,pipedream-2bw,ampnet"}
                : std::vector<std::string>());
        Diagnostics diagnostics;
        const Space space = Space::of(request.plan, request.pins, kHost, diagnostics).value();
        Tree tree(space);
        int simulated = 0;
        for (int descent = 0; descent < 30; ++descent) {
            std::vector<Branch> path;
            for (std::vector<Branch> next = tree.roots(); !next.empty();) {
                const Branch branch = next[random() % next.size()];
                if (!tree.boundOf(branch)) {
                    break;
                }
                path.push_back(branch);
                next = Tree::isLeaf(branch) ? std::vector<Branch>() : tree.childrenOf(branch);
            }
            if (path.empty() || !Tree::isLeaf(path.back())) {
                continue;
            }
            if (Branch leaf = path.back();
                leaf.split && problem.stack == Stack::Weft && descent % 3 == 0) {
                leaf.split = shuffled(*leaf.split, space, random);
                path = {{Depth::Split, leaf.settings, leaf.split}, leaf};
            }
            const Plan plan = tree.planOf(path.back());
            const std::optional<Finding> found = Judge(kHost).simulate(plan);
            if (!found) {
                QVERIFY2(!isPlain(plan.pipeline.schedule), problemsOf(plan).c_str());
                continue;
            }
            ++simulated;
            WEFT_VERIFY_NEAR(secondsOf(found->spent), found->stepSeconds,
                             0.02 * found->stepSeconds);
            for (const Branch& branch : path) {
                const Bound bound = tree.boundOf(branch).value();
                const std::string where = fmt::format(
                    "depth {} of {}, layers {}: {} s and {} of the device, against {} and {}",
                    static_cast<int>(branch.depth), describeSettings(plan),
                    fmt::join(found->layersPerStage, " "), bound.seconds, bound.fullness(),
                    found->stepSeconds, found->fullness());
                QVERIFY2(bound.seconds <= found->stepSeconds, where.c_str());
                QVERIFY2(bound.fullness() <= found->fullness(), where.c_str());
            }
        }
        QVERIFY(simulated >= 5);
    }

    void itReturnsWhatBruteForceReturns_data() { addSeeds(8); }
    void itReturnsWhatBruteForceReturns() {
        QFETCH(int, seed);
        std::mt19937_64 random(seed);
        Request request = requestFor(drawSmallProblem(stackOf(seed), random));
        request.places = 6;
        request.refines = false;
        // Pins keep brute force short.
        const std::array pins{random() % 2 == 0 ? "recompute=none,full" : "recompute=selective",
                              "tp_overlap=false",
                              random() % 2 == 0 ? "zero=0,3" : "zero=0,1,2",
                              "micro_batch=1,3",
                              "cp=1",
                              "sequence_parallel=false"};
        constexpr std::size_t kMostPlans = 200;
        for (std::size_t pin = 0;
             pin < pins.size() && everyPlanOf(request.plan, request.pins).size() > kMostPlans;
             ++pin) {
            addPin(request.pins, request.plan, pins[pin]);
        }
        // Without a limit on memory, the fastest plan would always be among the largest.
        const TemporaryFolder folder;
        const double roomy = static_cast<double>(resultOf(request).plans.at(0).peakBytes);
        request.plan = withMemory(request.plan, roomy * (0.7 + 0.1 * (random() % 5)), folder);

        std::vector<std::pair<double, Settings>> ranked;
        std::set<MeshSizes> meshes;
        for (const Plan& plan : everyPlanOf(request.plan, request.pins)) {
            meshes.insert(settingsOf(plan).mesh);
            if (const Prediction prediction = *studyOf(plan).prediction; prediction.fits) {
                ranked.emplace_back(prediction.stepSeconds, settingsOf(plan));
            }
        }
        std::ranges::sort(ranked);
        const Result result = resultOf(request);
        std::vector<double> seconds(result.plans.size());
        std::ranges::transform(result.plans, seconds.begin(), &Finding::stepSeconds);
        QCOMPARE(result.meshes.size(), meshes.size());
        const std::vector<double> expected =
            distinctSecondsOf(ranked, request.places, meshes.size());
        QVERIFY2(
            seconds == expected,
            fmt::format("{}, not {}", fmt::join(seconds, " "), fmt::join(expected, " ")).c_str());
        QCOMPARE(result.shortfall.has_value(), ranked.empty());
    }

    void eachFigureIsThatOfThePlanAsSaved_data() { addSeeds(4); }
    void eachFigureIsThatOfThePlanAsSaved() {
        QFETCH(int, seed);
        Plan problem = llamaOnTwoNodes();
        problem.stack = stackOf(seed);
        Request request = requestFor(problem, {"cp=1", "tp=2,4", "pp=1,2", "tp_overlap=false"});
        request.places = 4;
        const Result result = resultOf(request);
        QCOMPARE(result.plans.size(), 4U);
        QVERIFY(std::ranges::is_sorted(result.plans, {}, &Finding::stepSeconds));
        QVERIFY(result.tally.simulated * 10 < result.tally.total());
        for (const Finding& found : result.plans) {
            Diagnostics diagnostics;
            const Plan saved = parsePlan(toJson(found.plan), diagnostics).value();
            const Study again = studyOf(saved);
            QVERIFY(again.prediction->stepSeconds == found.stepSeconds);
            QCOMPARE(again.prediction->peakBytes, found.peakBytes);
            QVERIFY(again.prediction->fits && gapsOfStack(saved).empty());
            QVERIFY(saved.model == problem.model && saved.cluster == problem.cluster);
            QCOMPARE(saved.training.globalBatch, problem.training.globalBatch);
            QCOMPARE(again.job->mesh.rankCount(), 16);
            QVERIFY(saved.mesh.tp == 2 || saved.mesh.tp == 4);
        }
    }

    void refiningRecomputesOnlyWhereMemoryIsShort() {
        const TemporaryFolder folder;
        Plan plan = llamaOnTwoNodes();
        plan.mesh = {.pp = 8, .tp = 2};
        plan.sharding = {};
        plan.pipeline = {};
        plan.training.microBatch = 1;
        plan.training.recompute = Recompute::Selective;
        const auto selectiveBytes = static_cast<double>(studyOf(plan).prediction->peakBytes);
        Request request = requestFor(withMemory(plan, 0.7 * selectiveBytes, folder),
                                     {"mesh", "sharding", "schedule", "micro_batch"});
        request.refines = false;
        const Finding uniform = resultOf(request).plans.at(0);
        QCOMPARE(uniform.plan.training.recompute, Recompute::Full);

        request.refines = true;
        const Finding refined = resultOf(request).plans.at(0);
        QVERIFY(refined.fits() && refined.stepSeconds < 0.95 * uniform.stepSeconds);
        const std::vector<Recompute> modes = refined.plan.pipeline.recomputePerStage.value();
        QCOMPARE(modes.front(), Recompute::Full);
        QVERIFY(modes.back() != Recompute::Full);
        QVERIFY(resultOf(request).plans.at(0).plan == refined.plan);

        addPin(request.pins, request.plan, "recompute=full");
        QVERIFY(!resultOf(request).plans.at(0).plan.pipeline.recomputePerStage);
    }

    void aStoppedSearchKeepsWhatItFound() {
        bool hasFound = false;
        double share = 0;
        const Result result = resultOf(requestFor(llamaOnTwoNodes(), {"dp=2,4", "cp=1"}),
                                       {[&](const Progress& progress) {
                                            QVERIFY(progress.share >= share && progress.share <= 1);
                                            share = progress.share;
                                            hasFound = progress.bestSeconds.has_value();
                                        },
                                        [&] { return hasFound; }});
        QCOMPARE(result.ending, Ending::Cancelled);
        QCOMPARE(result.plans.size(), 1U);
        QVERIFY(result.untriedSeconds.value() > 0);
        WEFT_VERIFY_CONTAINS(summaryOf(result), "The search was stopped. No untried plan");
    }

    void whenNothingFitsItSaysWhatWould() {
        Plan plan = examplePlan("llama3-70b-h100");
        plan.cluster.nodes = 1;
        plan.training.globalBatch = 16;
        const Result result = resultOf(requestFor(plan, {"cp=1"}));
        QVERIFY(result.plans.empty());
        const Shortfall shortfall = result.shortfall.value();
        // Weights, gradients, a master copy and two moments of 70.6 billion parameters, over 8.
        constexpr double kStateBytes = 70.55e9 * 18 / 8;
        QVERIFY(shortfall.leastBytes > 0.85 * kStateBytes);
        const Finding leanest = shortfall.leanest.value();
        QVERIFY(leanest.peakBytes >= shortfall.leastBytes && leanest.peakBytes < 1.1 * kStateBytes);
        QCOMPARE(studyOf(leanest.plan).prediction->peakBytes, leanest.peakBytes);

        const Plan larger = shortfall.onMoreNodes.value().plan;
        QVERIFY(studyOf(larger).prediction->fits);
        plan.cluster.nodes = larger.cluster.nodes - 1;
        QVERIFY(resultOf(requestFor(plan, {"cp=1"})).plans.empty());
        WEFT_VERIFY_CONTAINS(whyItLoses(result.meshes.front(), nullptr), "does not fit: it needs");
    }

    void aLoserIsToldItsLargestLoss_data() {
        QTest::addColumn<QString>("change");
        QTest::addColumn<QString>("loss");
        QTest::addRow("recomputation") << "recompute=full" << "more recomputation";
        QTest::addRow("tp across nodes") << "order=dp,pp,tp,cp" << "more exposed tp traffic";
        QTest::addRow("few microbatches") << "micro_batch=16" << "more bubble";
        QTest::addRow("slow network") << "inter_node_gbit_per_node=10" << "more exposed pp traffic";
    }
    void aLoserIsToldItsLargestLoss() {
        QFETCH(QString, change);
        QFETCH(QString, loss);
        Plan plan = llamaOnTwoNodes();
        plan.mesh = {.pp = 2, .dp = 2, .tp = 4};
        plan.sharding = {};
        plan.pipeline = {};
        plan.training.microBatch = 1;
        plan.training.sequenceLength = 1024;
        plan.training.recompute = Recompute::None;
        plan.model.tiedEmbeddings = false;
        Request changed = requestFor(plan, {change.toStdString()});
        for (const Setting setting : {Setting::Recompute, Setting::MicroBatch}) {
            for (const int value : changed.pins.values[setting]) {
                findField(nameOf(setting))->set(changed.plan, {scalarOf(setting, value)});
            }
        }
        const std::string why = whyItLoses(findingOf(changed.plan, studyOf(changed.plan)),
                                           findingOf(plan, studyOf(plan)));
        WEFT_VERIFY_CONTAINS(why.substr(0, why.find(',')), loss.toStdString());
    }

    void anAsynchronousScheduleIsChosenOnlyWhenPinned() {
        Plan plan = tinyPlan(Family::Llama);
        plan.mesh.pp = 2;
        plan.pipeline.schedule = ScheduleKind::PipeDream;
        for (const Finding& found : resultOf(requestFor(plan, {"mesh"})).plans) {
            QCOMPARE(traitsOf(found.plan.pipeline.schedule).rule, UpdateRule::Synchronous);
        }
        QCOMPARE(
            resultOf(requestFor(plan, {"mesh", "schedule"})).plans.at(0).plan.pipeline.schedule,
            ScheduleKind::PipeDream);
    }

    void anImpossiblePinIsToldItsCause() {
        Plan plan = tinyPlan(Family::Llama);
        plan.cluster = {"h100-sxm", 1, 4};
        plan.stack = Stack::MegatronCore;
        for (const auto& [pin, cause] : {std::pair{"ep=2", "no experts"},
                                         {"chunks=3", "4 layers do not divide by 3"},
                                         {"schedule=zb-v", "does not have the schedule zb-v"}}) {
            Diagnostics diagnostics;
            QVERIFY(!searchPlans(requestFor(plan, {pin}), kHost, diagnostics));
            WEFT_VERIFY_CONTAINS(toText(diagnostics), cause);
        }
    }

    void aPlanThatOnlyJustFitsIsMarked() {
        Plan plan = tinyPlan();
        plan.cluster = {"a100-80gb", 1, 1};
        const Finding roomy = resultOf({plan}).plans.at(0);
        const TemporaryFolder folder;
        const Result result =
            resultOf({withMemory(plan, 1.02 * static_cast<double>(roomy.peakBytes), folder)});
        QVERIFY(!roomy.isTight);
        WEFT_VERIFY_CONTAINS(verdictAt(result.plans, 0), "may not fit, with only");
    }

    void aPinnedSplitDecidesTheStages() {
        Plan plan = tinyPlan();
        plan.cluster.devicesPerNode = 4;
        const Result result = resultOf(requestFor(plan, {" Layers-Per-Stage=[1, 3]"}));
        QVERIFY(!result.plans.empty());
        for (const Finding& found : result.plans) {
            QCOMPARE(found.layersPerStage, (std::vector<std::int64_t>{1, 3}));
        }
    }

    void aClusterThatNoMeshFillsIsUsedAsFarAsCanBe() {
        Plan plan = tinyPlan();
        plan.cluster.devicesPerNode = 5;
        Diagnostics diagnostics;
        const Result result = searchPlans({plan}, kHost, diagnostics).value();
        WEFT_VERIFY_CONTAINS(toText(diagnostics),
                             "no mesh fills the 5 devices, so the search uses 4");
        QCOMPARE(result.meshes.front().mesh.ranks(), 4);
    }
};

QTEST_GUILESS_MAIN(PlanSearchTest)
#include "core/sim/step_parts.h"
#include "plan_search_test.moc"
