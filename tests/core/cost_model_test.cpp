#include "core/derivation/derivation.h"
#include "core/sim/budget.h"
#include "core/sim/cost_model.h"
#include "core/sim/step_parts.h"
#include "tests/support/random_plans.h"

#include <numeric>

using namespace weft;
using namespace weft::test;

namespace {

constexpr double kMebibyte = 1 << 20;

Cluster clusterOf(const ClusterPlan& given) {
    Diagnostics diagnostics;
    return resolveCluster({.cluster = given}, kHost, diagnostics).value();
}

TrafficPrice allReduce(const ClusterPlan& given, double bytes, int ranks, int stride = 1) {
    const Cluster cluster = clusterOf(given);
    std::vector<int> members(ranks);
    for (int index = 0; index < ranks; ++index) {
        members[index] = index * stride;
    }
    return priceOf(cluster.device, Conversion::AllReduce, bytes, routeAmong(cluster, members));
}

double shareOfPeak(std::int64_t tokens, std::int64_t inputs, std::int64_t outputs) {
    const auto matrix = [](std::int64_t rows, std::int64_t columns) {
        return Operand{.element = DataType::BFloat16, .shape = {rows, columns}};
    };
    const DeviceSpec& device = *findDevice("a100-80gb");
    const KernelPrice price = priceOf(device, {OpKind::Linear,
                                               {matrix(tokens, inputs), matrix(outputs, inputs)},
                                               {matrix(tokens, outputs)}});
    return price.flops / price.seconds / device.halfFlopsPerSecond;
}

/// The 22B model of Korthikanti et al., with one layer on the middle stage.
Plan classicPlan() {
    Plan plan{
        .model = {.family = Family::Gpt2, .layers = 3, .hidden = 6144, .heads = 64},
        .cluster = {.device = "a100-80gb", .nodes = 3},
        .mesh = {.pp = 3, .tp = 8},
        .training = {.sequenceLength = 2048, .microBatch = 4, .precision = Precision::Float16},
        .stack = Stack::MegatronClassic};
    plan.training.attention = AttentionKind::Standard;
    return plan;
}

std::string problemsOfDevice(std::string_view json) {
    const TemporaryFolder folder;
    Plan plan = tinyPlan();
    plan.cluster.deviceFile = folder.write("device.json", json);
    return problemsOf(plan);
}

} // namespace

class CostModelTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sparseAttentionCostsThePairsThatItSees() {
        const auto pairsPriced = [](const AttentionAttributes& attention) {
            const Operand q{.shape = {attention.queryLength, 1}};
            const Operand k{.shape = {attention.keyLength, 1}};
            const Kernel kernel{OpKind::Attention, {q, k, k}, {q, q}, attention};
            return std::llround(priceOf(*findDevice("a100-80gb"), kernel).flops / 4);
        };
        QCOMPARE(pairsPriced({1, 8, 8}), 36);
        QCOMPARE(pairsPriced({1, 8, 8, 0, 0, AttentionMask::Logarithmic, 1}), 25);

        std::mt19937 random(1);
        for (int trial = 0; trial < 200; ++trial) {
            const auto draw = [&](int most) { return 1 + static_cast<int>(random() % most); };
            const bool slides = trial % 2 == 0;
            const int first = draw(90) - 1;
            const int end = first + draw(90);
            const int reach = draw(20);
            int pairs = 0;
            for (int query = first; query < end; ++query) {
                for (int key = 0; key <= query; ++key) {
                    const unsigned hop = query / reach - key / reach;
                    pairs += (slides ? query - key < reach : std::popcount(hop) <= 1) ? 1 : 0;
                }
            }
            const auto mask = slides ? AttentionMask::Window : AttentionMask::Logarithmic;
            QCOMPARE(pairsPriced({1, end - first, end, first, 0, mask, reach}), pairs);
        }
    }

    /// Eight GPUs of a node, as vTrain's tables and AWS's nccl-tests give them.
    void allReducesFollowPublishedCurves() {
        const std::pair<const char*, std::array<double, 4>> curves[] = {
            {"v100-sxm-32gb", {150.9, 273.8, 911.3, 13969}},
            {"a100-80gb", {95.8, 232.4, 579.9, 8193}},
            {"h100-sxm", {55.44, 124.0, 326.6, 4253}}};
        constexpr std::array kMebibytes{4, 16, 64, 1024};
        for (const auto& [device, microseconds] : curves) {
            for (std::size_t point = 0; point < kMebibytes.size(); ++point) {
                const double seconds =
                    allReduce({device}, kMebibytes[point] * kMebibyte, 8).seconds();
                WEFT_VERIFY_NEAR(seconds * 1e6 / microseconds[point], 1.0,
                                 kMebibytes[point] >= 64 ? 0.1 : 0.3);
            }
        }
    }

    void eachAlgorithmWinsWhereItShould() {
        const double large = 1024 * kMebibyte;
        QCOMPARE(allReduce({"a100-80gb"}, large, 8).algorithm, Algorithm::Ring);
        QCOMPARE(allReduce({"h100-sxm"}, large, 8).algorithm, Algorithm::Sharp);
        QCOMPARE(allReduce({"h100-sxm"}, large, 4).algorithm, Algorithm::Ring);
        QCOMPARE(allReduce({"a100-80gb", 128}, kMebibyte, 128, 8).algorithm, Algorithm::Tree);

        ClusterPlan summing{"a100-80gb", 128};
        summing.network = Network::InfiniBandSharp;
        const TrafficPrice price = allReduce(summing, large, 128, 8);
        QCOMPARE(price.algorithm, Algorithm::Sharp);
        QCOMPARE(price.wireSeconds, large / (25e9 * 0.94));
    }

    void aNodesDevicesShareItsCards() {
        ClusterPlan cluster{"h100-sxm", 2};
        const double bytes = 1024 * kMebibyte;
        const double own = allReduce(cluster, bytes, 2, 8).wireSeconds;
        cluster.networkCards = 2;
        QCOMPARE(allReduce(cluster, bytes, 2, 8).wireSeconds, 4 * own);
    }

    void aGroupPaysForTheLinksThatItHas() {
        ClusterPlan cluster{"a100-80gb"};
        const double bytes = 1024 * kMebibyte;
        QCOMPARE(allReduce(cluster, bytes, 2).wireSeconds, bytes / (300e9 * 0.78));
        cluster.intraNodeLink = NodeLink::NvLink;
        QCOMPARE(allReduce(cluster, bytes, 2).wireSeconds, bytes / (300e9 / 7 * 0.88));
        cluster.intraNodeLink = NodeLink::Pcie;
        QCOMPARE(allReduce(cluster, bytes, 2).wireSeconds, bytes / (32e9 * 0.65));
    }

    void smallAndShallowMatmulsAreLessEfficient() {
        const double large = shareOfPeak(16384, 16384, 16384);
        QVERIFY(large > 0.8 && large < 0.9);
        QVERIFY(shareOfPeak(1024, 16384, 1024) < 0.6 * large);
        QVERIFY(shareOfPeak(16384, 128, 16384) < 0.5 * large);
        QVERIFY(shareOfPeak(16384, 16384, 1025) < shareOfPeak(16384, 16384, 1024));
    }

    /// Their table 2, which leaves out the norms' statistics.
    void megatronKeepsWhatKorthikantiCounts() {
        const double sbh = 2048.0 * 4 * 6144;
        const double scores = 5.0 * 64 * 2048 / 6144;
        const std::tuple<bool, Recompute, double> rows[] = {
            {false, Recompute::None, 10 + (24 + scores) / 8},
            {true, Recompute::None, (34 + scores) / 8},
            {false, Recompute::Selective, 10 + 24.0 / 8},
            {true, Recompute::Selective, 34.0 / 8},
            {false, Recompute::Full, 2}};
        for (const auto& [isSequenceParallel, recompute, bytesEach] : rows) {
            Plan plan = classicPlan();
            plan.sharding.sequenceParallel = isSequenceParallel;
            plan.training.recompute = recompute;
            WEFT_VERIFY_NEAR(studyOf(plan).program->costs.stages[1].heldAfterForward / sbh /
                                 bytesEach,
                             1.0, 1e-3);
        }
    }

    void otherStacksSplitLayersEvenly() {
        Plan plan = classicPlan();
        plan.model.layers = 10;
        plan.mesh = {.pp = 4};
        QCOMPARE(studyOf(plan).program->layersPerStage, (std::vector<std::int64_t>{2, 3, 3, 2}));
    }

    void whatAStackLacksIsNamed() {
        Plan plan = classicPlan();
        plan.pipeline.schedule = ScheduleKind::ZeroBubbleH1;
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "megatron-classic does not have the schedule zb-h1");
    }

    void everyStackPricesEveryPlan_data() { addSeeds(80); }

    void everyStackPricesEveryPlan() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        Plan plan = randomPlan(random, 16);
        plan.cluster = {.device = "h100-sxm", .nodes = 4, .devicesPerNode = 4};
        plan.stack = allValues<Stack>()[seed % kEnumCount<Stack>];
        if (plan.mesh.cp == 1 && plan.pipeline.schedule != ScheduleKind::TeraPipe &&
            seed % 3 == 0) {
            plan.training.attention = AttentionKind::Standard;
        }
        const Study study = studyOf(plan);
        const double step = study.prediction->stepSeconds;
        // The last part is what the others leave, so none may be counted twice.
        const StepParts parts = partsOfStep(*study.job, *study.program, *study.prediction);
        QVERIFY(std::ranges::min(parts) >= -1e-9 * step);
        QVERIFY(study.job->mesh.rankCount() > 1 || parts[StepPart::Pipeline] <= 1e-9 * step);
        for (const Quantity quantity : allValues<Quantity>()) {
            const auto derivations = derive(study, quantity);
            for (const DerivedTerm& term : derivations.back().terms) {
                QVERIFY2(!term.basis.empty() && term.value.find("nan") == std::string::npos,
                         term.name.c_str());
            }
        }
    }

    void aBudgetIsWholeSteps() {
        Plan plan = examplePlan("llama3-8b-h100");
        plan.training.tokenBudget = 32 * 8192 * 1000 + 1;
        plan.cluster.pricePerDeviceHour = 2.5;
        const Study study = studyOf(plan);
        const Budget budget = budgetOf(*study.job, *study.prediction).value();
        QCOMPARE(budget.seconds, 1001 * study.prediction->stepSeconds);
        QCOMPARE(budget.cost.value(), budget.seconds / 3600 * 16 * 2.5);
    }

    void aDeviceFileChangesWhatItNames() {
        const TemporaryFolder folder;
        Plan plan = examplePlan("llama3-8b-h100");
        const Prediction usual = *studyOf(plan).prediction;
        plan.cluster.device = ClusterPlan().device;
        plan.cluster.deviceFile = folder.write(
            "own.json", "\xEF\xBB\xBF{\"Like\": \" H100-SXM\",\r\n\"memory_gib\": 94}");
        const Prediction own = *studyOf(plan).prediction;
        QCOMPARE(own.stepSeconds, usual.stepSeconds);
        QCOMPARE(own.capacityBytes, std::int64_t{94} << 30);
    }

    void aWrongDeviceFileIsRefusedByKey() {
        WEFT_VERIFY_CONTAINS(problemsOfDevice("{\"like\": \"h200\", \"half_tflop\": 1}"),
                             "Did you mean half_tflops?");
        WEFT_VERIFY_CONTAINS(problemsOfDevice("{\"like\": \"h200\", \"matmul_efficiency\": 80}"),
                             "matmul_efficiency is 80");
        WEFT_VERIFY_CONTAINS(problemsOfDevice("{\"like\": \"h300\"}"), "no device like \"h300\"");
        WEFT_VERIFY_CONTAINS(problemsOfDevice("{}"), "memory_gib is missing");
        WEFT_VERIFY_CONTAINS(problemsOfDevice("[]"), "expected an object");
    }
};

QTEST_APPLESS_MAIN(CostModelTest)
#include "cost_model_test.moc"
