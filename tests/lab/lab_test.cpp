#include "core/lab/lab_program.h"
#include "core/lab/reference.h"
#include "core/lab/rules.h"
#include "core/lab/steps.h"
#include "tests/lab/experiments.h"

#include <QTest>

using namespace weft;
using namespace weft::lab;
using namespace weft::test;

namespace {

// The cases of github.com/levendlee/ml-labs, in parallelism/tensor_parallelism/*_test.py.

Request matmulCase(const char* policy, const char* rules = "") {
    return {"matmul", "2x4", "m=4096,k=2048,n=4096", policy, rules};
}

/// Its batch of 8 sequences of 128 is 1,024 rows.
Request feedForwardCase(const char* policy) {
    return {"feed-forward", "2x4", "batch=1024,model=1024,hidden=4096", policy};
}

QStringList forwardStepsOf(const Request& request) {
    const Experiment experiment = experimentFor(request);
    QStringList steps;
    for (const Step& step : accountFor(experiment).steps) {
        if (!step.isBackward) {
            steps << QString::fromStdString(actionOf(step) + ": " +
                                            toText(experiment.setup, step.output));
        }
    }
    return steps;
}

/// What the instructions that the ranks execute come to, by the textbook's formulas.
Counters trafficOf(const Routine& routine, const Mesh& mesh) {
    Counters sent;
    for (const Instruction& instruction : routine.instructions) {
        if (const auto* collective = std::get_if<Collective>(&instruction.action)) {
            const std::int64_t members = membershipOf(mesh, collective->group, 0).size;
            const std::int64_t pairs = mesh.rankCount() * (members - 1);
            const std::int64_t bytes = pairs * collective->input.bytes();
            sent.messages += pairs;
            sent.deviceToDeviceBytes +=
                collective->kind == Conversion::AllGather
                    ? bytes
                    : bytes * (collective->kind == Conversion::AllReduce ? 2 : 1) / members;
        }
    }
    return sent;
}

} // namespace

class LabTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void countersAreThoseOfMlLabs_data() {
        QTest::addColumn<Request>("request");
        QTest::addColumn<Counters>("expected");
        QTest::newRow("Unsharded")
            << matmulCase("Unsharded") << Counters{549'755'813'888, 536'870'912, 0, 0};
        // Its all-reduce sends all of C to each of g - 1 peers, and a ring sends 2 / g of that.
        QTest::newRow("Matched 1x4")
            << matmulCase("MatchedInner", "k=y")
            << Counters{137'438'953'472, 134'217'728, 24, 1'610'612'736 / 2};
        QTest::newRow("Matched 2x1") << matmulCase("MatchedInner", "k=x")
                                     << Counters{274'877'906'944, 268'435'456, 8, 536'870'912};
        QTest::newRow("Matched 2x4") << matmulCase("MatchedInner")
                                     << Counters{68'719'476'736, 67'108'864, 56, 3'758'096'384 / 4};
        QTest::newRow("Unmatched") << matmulCase("UnmatchedInner")
                                   << Counters{549'755'813'888, 201'326'592, 32, 335'544'320};
        QTest::newRow("Outer") << matmulCase("Outer")
                               << Counters{274'877'906'944, 167'772'160, 40, 503'316'480};
        // It gathers C from 7 peers at once. The reshard table takes an axis at a time, from 1 + 3.
        QTest::newRow("Full") << matmulCase("Full")
                              << Counters{68'719'476'736, 67'108'864, 88 - 8 * (7 - 4),
                                          603'979'776};
        QTest::newRow("feed-forward Unsharded")
            << feedForwardCase("Unsharded") << Counters{137'438'953'472, 302'153'728, 0, 0};
        QTest::newRow("GSPMD") << feedForwardCase("GSPMD")
                               << Counters{17'179'869'184, 37'789'696, 64, 58'720'256};
    }

    void countersAreThoseOfMlLabs() {
        QFETCH(Request, request);
        QFETCH(Counters, expected);
        const Account account = accountFor(experimentFor(request));
        QCOMPARE(account.forward.flops, expected.flops);
        QCOMPARE(account.forward.hostToDeviceBytes, expected.hostToDeviceBytes);
        QCOMPARE(account.forward.messages, expected.messages);
        QCOMPARE(account.forward.deviceToDeviceBytes, expected.deviceToDeviceBytes);
        QCOMPARE(account.backward.flops, 2 * expected.flops);
    }

    void gspmdTakesItsKnownSteps() {
        QCOMPARE(
            forwardStepsOf(feedForwardCase("gspmd")),
            QStringList({"all-gather over y: in[batch:x, model]",
                         "all-gather over x: W1[model, hidden:y]",
                         "multiply: act[batch:x, hidden:y]", "add the bias: act[batch:x, hidden:y]",
                         "ReLU: act[batch:x, hidden:y]", "all-gather over x: W2[hidden:y, model]",
                         "multiply: out[batch:x, model] partial over y",
                         "reduce-scatter over y: out[batch:x, model:y]",
                         "add the bias: out[batch:x, model:y]"}));
    }

    void megatronHasOneAllReduceEachWay() {
        const Account account = accountFor(
            experimentFor({.operation = "feed-forward", .mesh = "1x4", .policy = "Megatron"}));
        QStringList collectives;
        for (const Step& step : account.steps) {
            if (isCollective(step.conversion)) {
                collectives << (step.isBackward ? "backward " : "forward ") +
                                   QString::fromStdString(actionOf(step));
            }
        }
        QCOMPARE(collectives,
                 QStringList({"forward all-reduce over y", "backward all-reduce over y"}));
    }

    void independentGroupsExchangeNothing() {
        const Experiment experiment = experimentFor(feedForwardCase("AlexNet"));
        const Account account = accountFor(experiment);
        QCOMPARE(account.forward.flops, 17'179'869'184 / 4);
        QCOMPARE(account.forward.messages, 0);
        for (const Step& step : account.steps) {
            QVERIFY(!isCollective(step.conversion) || step.axis == MeshAxis::X);
        }
        const HeldBlock last = blocksOf(experiment.setup, {.part = 1}).back();
        QCOMPARE(last.block, (lab::Block{{768, 3072}, {256, 1024}}));
        QCOMPARE(last.devices, (std::vector{3, 7}));
    }

    void aDeviceHoldsTheBlockOfItsCoordinates() {
        const Experiment experiment = experimentFor(matmulCase("", "A.m=y,A.k=x,B.k=xy"));
        // Device 6 is (1, 2).
        QCOMPARE(blockOf(experiment.setup, {0, experiment.cuts[0]}, 6),
                 (lab::Block{{2048, 1024}, {1024, 1024}}));
        QCOMPARE(blockOf(experiment.setup, {1, experiment.cuts[1]}, 6),
                 (lab::Block{{1536, 0}, {256, 4096}}));
    }

    void movingAnAxisToTheOtherDimensionIsOneAllToAll() {
        QCOMPARE(forwardStepsOf(matmulCase("", "m=y,C.m=-,C.n=y")),
                 QStringList({"multiply: C[m:y, n]", "all-to-all over y: C[m, n:y]"}));
    }

    void anyAssignmentCompilesToWhatIsCounted() {
        std::mt19937 random(1);
        for (int trial = 0; trial < 3000; ++trial) {
            const auto draw = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
            Setup setup{static_cast<Operation>(trial % 2), {{draw(3), draw(4)}}};
            setup.isGrouped = trial % 10 == 1;
            for (std::int64_t& size : setup.sizes) {
                size = std::int64_t{draw(12)} * setup.mesh[MeshAxis::Y];
            }
            const Experiment experiment = drawExperiment(setup, random);
            const std::string command = commandFor(experiment);
            const Account account = accountFor(experiment);
            // It aborts if the graph's or the routines' verifier finds a fault.
            const Program program = compile(experiment).program;
            for (const auto& [routine, counted] :
                 {std::pair{0, account.forward}, std::pair{1, account.backward}}) {
                const Counters sent = trafficOf(program.routines[routine], program.mesh);
                QVERIFY2(sent.messages == counted.messages, command.c_str());
                QVERIFY2(sent.deviceToDeviceBytes == counted.deviceToDeviceBytes, command.c_str());
            }
            QVERIFY2(program.ranks.front().arenaBytes() <= account.memoryBytes, command.c_str());
            QVERIFY2(parseExperiment(toJson(experiment)) == experiment, command.c_str());
        }
    }

    void oneWrongElementIsFoundAndPlaced() {
        const Setup setup{Operation::Matmul, {{1, 2}}, {2, 3, 4}};
        const Reference reference = computeUnsharded(setup, [] { return false; }).value();
        const Spread rightHalf{.part = 3, .cuts = {{kNoDimension, 2}}};
        const Matrix& c = reference.values[rightHalf.part];
        Comparison comparison;
        compareBlock(setup, reference, rightHalf, 1,
                     std::array{c.at(0, 2), c.at(0, 3), NAN, c.at(1, 3)}, comparison);
        QCOMPARE(comparison.elements, 4);
        QCOMPARE(comparison.wrongElements, 1);
        QVERIFY(comparison.firstWrong.starts_with("device 1 has nan at [1, 2]"));
    }

    void theLargestExperimentIsCountedExactly() {
        const Account account = accountFor(experimentFor(
            {"feed-forward", "16x16", "batch=131072,model=131072,hidden=131072", "Unsharded"}));
        QCOMPARE(account.backward.flops, std::int64_t{1} << 62);
    }
};

QTEST_GUILESS_MAIN(LabTest)
#include "lab_test.moc"
