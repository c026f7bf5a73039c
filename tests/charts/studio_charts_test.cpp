#include "app/studio/charts/line_chart.h"
#include "app/studio/charts/overlaid_runs.h"
#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/mesh/mesh_canvas.h"
#include "app/studio/run/run_reader.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "core/trace/run_record.h"
#include "tests/studio/inspection.h"
#include "tests/studio/studio_driver.h"

#include <QAbstractItemModelTester>
#include <QLabel>
#include <QMenu>
#include <QSlider>
#include <QStackedWidget>
#include <QTableView>
#include <QTest>

#include <malloc.h>

#include <random>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr std::int64_t kGibibyte = 1 << 30;

QByteArray planWith(const QByteArray& mesh, int batch) {
    return R"({"weft": 1, "model": {"family": "llama", "layers": 2, "hidden": 32, "heads": 2},
               "cluster": {"device": "h100-sxm", "nodes": 2, "devices_per_node": 1}, "mesh": )" +
           mesh + R"(, "training": {"seq_len": 16, "global_batch": )" + QByteArray::number(batch) +
           "}}";
}

RunFolder writeRun(StudioDriver& studio, const QString& name, const QByteArray& plan,
                   const std::vector<RunEvent>& events) {
    QByteArray log;
    for (const RunEvent& event : events) {
        log += QByteArray::fromStdString(toJsonLine(event));
    }
    studio.write(name + "/plan.json", plan);
    return {studio.write(name + "/events.jsonl", log).parent_path()};
}

/// Two hosts, each with a GPU 0. Rank r's driver counts r + 1 GiB, and step s has a loss of 10 / s.
std::vector<RunEvent> runOf(int steps, std::int64_t tokensPerStep, double stepSeconds) {
    std::vector<RunEvent> events{RunStarted{
        .ranks = 2, .steps = steps, .tokensPerStep = tokensPerStep, .venue = Venue::GpuOverMpi}};
    for (const int rank : {0, 1}) {
        events.emplace_back(RankReady{.rank = rank,
                                      .plannedBytes = 1000,
                                      .gpu = 0,
                                      .gpuCapacityBytes = 4 * kGibibyte,
                                      .host = rank == 0 ? "north" : "south"});
        events.emplace_back(MemorySampled{.rank = rank, .gpuDriverBytes = (rank + 1) * kGibibyte});
    }
    for (int step = 1; step <= steps; ++step) {
        events.emplace_back(
            StepFinished{step, 10.0 / step, 3, 0.01, stepSeconds, step * stepSeconds, 512});
    }
    events.emplace_back(RunEnded{});
    return events;
}

RunSnapshot snapshotOf(const RunFolder& folder) {
    RunReader reader(folder);
    reader.catchUp();
    return reader.snapshot();
}

template <class Widget>
Widget* named(const QWidget& parent, const QString& name) {
    for (QWidget* child : parent.findChildren<QWidget*>()) {
        if (auto* found = dynamic_cast<Widget*>(child); found && child->accessibleName() == name) {
            return found;
        }
    }
    brokenInvariant("nothing is named " + name.toStdString());
}

const QWidget* turnTo(StudioDriver& studio, const QString& page) {
    studio.click(page);
    return studio.window().findChild<QStackedWidget*>()->currentWidget();
}

QString faultsOf(StudioDriver& studio) {
    QCoreApplication::processEvents();
    return (layoutFaults(studio.window()) + accessFaults(studio.window())).join('\n');
}

QStringList rowsOf(const QTableView* table) {
    QStringList rows;
    for (int row = 0; row < table->model()->rowCount(); ++row) {
        QStringList cells;
        for (int column = 0; column < table->model()->columnCount(); ++column) {
            cells << table->model()->index(row, column).data().toString();
        }
        rows << cells.join('|');
    }
    return rows;
}

} // namespace

class StudioChartsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void theMeshIsExportedByKeyboard() {
        StudioDriver studio;
        const std::filesystem::path plan = studio.write("plan.json", planWith(R"({"pp": 2})", 4));
        studio.open(plan);
        studio.visible<MeshCanvas>()->setFocus();
        const std::filesystem::path file = plan.parent_path() / "mesh.svg";
        studio.choosing(file, [&] { studio.press(QKeySequence("Ctrl+Shift+E")); });
        QFile svg(pathText(file));
        QVERIFY(svg.open(QIODevice::ReadOnly));
        const QByteArray text = svg.readAll();
        QVERIFY(text.contains("node 1") && !text.contains("Network"));
    }

    void anExportedLossSaysWhatItWasMeasuredOn() {
        StudioDriver studio;
        const RunFolder run = writeRun(studio, "run", planWith(R"({"pp": 2})", 4), runOf(3, 64, 1));
        studio.open(run.path);
        for (const char* title : {"Monitor", "Metrics"}) {
            named<LineChart>(*turnTo(studio, title), "Loss")->setFocus();
            const std::filesystem::path file = run.path / (title + std::string(".svg"));
            studio.choosing(file, [&] { studio.press(QKeySequence("Ctrl+Shift+E")); });
            QVERIFY2(toQt(readText(file, 1 << 20)).contains("measured on GPU"), title);
        }
    }

    void aReaderKeepsLittleOfEachStepAndFewWarnings() {
        constexpr int kSteps = 10'000;
        StudioDriver studio;
        std::vector<RunEvent> events = runOf(kSteps, 64, 1);
        for (int warning = 0; warning < 100; ++warning) {
            events.insert(events.end() - 1, Message{Severity::Warning, std::to_string(warning)});
        }
        RunReader reader(writeRun(studio, "run", {}, events));
        const auto heapBytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
        const std::size_t before = heapBytes();
        reader.catchUp();
        reader.takeLog();
        // Less than the events themselves would take.
        QCOMPARE_LT(heapBytes(), before + kSteps * sizeof(StepFinished));
        QCOMPARE(reader.snapshot().metrics.values(Metric::Loss).size(), kSteps);
        QCOMPARE(reader.snapshot().warnings, (std::vector<std::string>{"96", "97", "98", "99"}));
    }

    void gpusOnDifferentHostsStayApart() {
        StudioDriver studio;
        const RunSnapshot run = snapshotOf(writeRun(studio, "run", {}, runOf(1, 64, 1)));
        QCOMPARE(run.gpus.size(), 2);
        QCOMPARE(run.gpus[1].name, "GPU 0 on south");
        QCOMPARE(run.gpus[0].peakDriverBytes, kGibibyte);
        QCOMPARE(run.gpus[0].plannedBytes, 1000);
    }

    void curvesAndTheMedianFollowTheRecordThroughRestarts() {
        StudioDriver studio;
        std::mt19937 random(2);
        std::vector<RunEvent> events{RunStarted{.ranks = 1, .tokensPerStep = 8}, RunResumed{3}};
        for (int step = 1; events.size() < 300; ++step) {
            events.emplace_back(
                StepFinished{step, random() % 100 / 10.0, 1, 1, 1.0 + random() % 999});
            if (step > 9 && random() % 40 == 0) {
                step -= 6;
                events.emplace_back(RunRestarted{.step = step});
            }
            if (step > 6 && step % 25 != 0 &&
                !std::holds_alternative<RunRestarted>(events.back())) {
                continue;
            }
            const RunFolder folder = writeRun(studio, "run", {}, events);
            const RunSnapshot run = snapshotOf(folder);
            const RunRecord record = readRun(folder);
            QCOMPARE(run.medianStepSeconds, record.medianStepSeconds());
            QCOMPARE(toJsonLine(*run.lastStep), toJsonLine(record.steps.back()));
            QCOMPARE(run.metrics.values(Metric::Loss).size(), std::ssize(record.steps));
            for (int index = 0; index < std::ssize(record.steps); ++index) {
                QCOMPARE(run.metrics.values(Metric::Loss)[index], record.steps[index].loss);
                QCOMPARE(run.metrics.positions(Metric::Loss, Progress::Step)[index], index + 1);
            }
        }
    }

    void overlaysRunsAndDiffsTheirPlans() {
        StudioDriver studio;
        studio.open(writeRun(studio, "a", planWith(R"({"pp": 2})", 4), runOf(10, 64, 0.5)).path);
        const RunFolder other =
            writeRun(studio, "b", planWith(R"({"pp": 2})", 8), runOf(6, 128, 2));
        const QWidget* page = turnTo(studio, "Metrics");
        const auto* runs = named<QTableView>(*page, "Overlaid runs");
        const auto* differences = named<QTableView>(*page, "Differences between the plans");
        const QAbstractItemModelTester runsTester(runs->model());
        const QAbstractItemModelTester differencesTester(differences->model());
        const auto dataOf = [&](const char* name) -> const ChartData& {
            return named<LineChart>(*page, name)->data();
        };

        auto* offers = page->findChild<QMenu*>();
        Q_EMIT offers->aboutToShow();
        studio.choosing(other.path, [&] { offers->actions().constFirst()->trigger(); });
        QVERIFY(eventually([&] { return dataOf("Loss").curves.size() == 2; }));
        QCOMPARE(rowsOf(runs).back(), "B|b|finished, on GPU|6|1.6667|2.00 s");
        QCOMPARE(rowsOf(differences), QStringList{"training.global_batch|4|8"});
        for (const auto& [name, value] : {std::pair("Gradient norm", 3.0),
                                          {"Learning rate", 0.01},
                                          {"Loss scale", 512},
                                          {"Throughput", 64},
                                          {"Memory", 2.0 * kGibibyte}}) {
            QCOMPARE(dataOf(name).curves[1].y.back(), value);
        }
        const Prediction& predicted = studio.window().run().analysis()->prediction();
        const Curve& mfu = dataOf("MFU").curves[0];
        QCOMPARE(1e9 * mfu.y[0] * mfu.factor,
                 1e9 * predicted.modelFlops / (0.5 * 2 * predicted.peakFlopsPerSecond));

        for (const auto& [button, end] : {std::pair("By tokens", 6 * 128.0), {"By time", 12}}) {
            studio.click(button);
            QCOMPARE(dataOf("Loss").curves[1].x.back(), end);
        }
        turnWheel(*named<LineChart>(*page, "Loss"), {200, 100}, 3);
        QVERIFY(named<LineChart>(*page, "MFU")->scene().x().values.length() < 6);
        QTest::keyClick(named<QSlider>(*page, "Smoothing"), Qt::Key_Right);
        QCOMPARE(named<LineChart>(*page, "Loss")->link().view().smoothingRadius, 1);

        QVERIFY2(faultsOf(studio).isEmpty(), qPrintable(faultsOf(studio)));
        studio.click("Remove");
        QCOMPARE(dataOf("Loss").curves.size(), 1);
        QVERIFY(rowsOf(differences).isEmpty());
    }

    void anObjectiveShowsItsOwnFiguresAndKeys() {
        StudioDriver studio;
        std::vector<RunEvent> events = runOf(3, 64, 1);
        for (RunEvent& event : events) {
            if (auto* step = std::get_if<StepFinished>(&event)) {
                step->preference = {
                    .reward = 0.25 * step->step, .divergence = 2, .isModelLabelled = true};
            }
        }
        const QByteArray plan = planWith(
            R"({"pp": 2}, "objective": {"kind": "rlhf", "judge_prompt": "{response}?", "judge_answers": ["Y", "N"]})",
            4);
        studio.open(writeRun(studio, "rlaif", plan, events).path);
        const QWidget* page = turnTo(studio, "Metrics");
        QCOMPARE(named<LineChart>(*page, "Reward")->data().curves.at(0).y.back(), 0.75);
        QCOMPARE(named<LineChart>(*page, "KL from the reference")->data().curves.at(0).y.back(), 2);
        QVERIFY(!named<LineChart>(*page, "Accuracy")->isVisible());
        QVERIFY2(faultsOf(studio).isEmpty(), qPrintable(faultsOf(studio)));
        turnTo(studio, "Monitor");
        QCOMPARE(studio.find<QLabel>("Reward, model-labelled")->text(), "0.7500");

        studio.open(studio.write("plan.json", plan));
        studio.click("Training");
        QVERIFY(!studio.find("objective.beta")->isVisible());
        studio.type("objective.judge_answers", R"(" A", B)");
        QVERIFY(studio.plan().objective.judgeAnswers == (std::vector<std::string>{" A", "B"}));
    }

    void aRunThatCannotBeOverlaidSaysWhy() {
        StudioDriver studio;
        OverlaidRuns runs(studio.window().run());
        const RunFolder damaged = writeRun(studio, "damaged", "{", runOf(1, 64, 1));
        QVERIFY_THROWS_EXCEPTION(InputError, runs.add({damaged.path.parent_path()}));
        runs.add(damaged);
        runs.add({damaged.path / "."});
        QCOMPARE(runs.all().size(), 1);
        QVERIFY(eventually([&] { return !runs.all()[0].failure.isEmpty(); }));
        QVERIFY2(runs.all()[0].failure.contains("plan.json"), qPrintable(runs.all()[0].failure));

        // Each is dropped while it is being read.
        for (int index = 2; index < OverlaidRuns::kMostRuns; ++index) {
            runs.add(writeRun(studio, QString::number(index), planWith("{}", 4), runOf(1, 64, 1)));
        }
        QVERIFY_THROWS_EXCEPTION(InputError, runs.add(writeRun(studio, "more", "{}", {})));
    }

    void memoryAndLinksShowPlannedBesideMeasured() {
        StudioDriver studio;
        const QByteArray plan = planWith(R"({"pp": 2})", 4);
        studio.open(studio.write("plan.json", plan));
        const Prediction predicted = studio.analysis().prediction();
        std::vector<RunEvent> events = runOf(1, 64, 1);
        for (const RankPrediction& rank : predicted.ranks) {
            RankTimeline timeline = rank.timeline;
            timeline.memory[1].bytes[MemoryCategory::Logits] += (timeline.rank + 1) * kGibibyte;
            events.insert(events.end() - 1, TimelineMeasured{1, timeline});
        }
        studio.open(writeRun(studio, "run", plan, events).path);
        const QWidget* page = turnTo(studio, "Memory");
        auto* mesh = named<MeshCanvas>(*page, "Measured mesh");
        const ChartData& planned = named<LineChart>(*page, "Planned memory")->data();
        const ChartData& measured = named<LineChart>(*page, "Measured memory")->data();
        QVERIFY(eventually([&] { return mesh->heat()->isKnown() && !measured.curves.empty(); }));
        QCOMPARE(mesh->heat()->readings->shareOf(MeshLens::Memory, 1), 0.5);

        QTest::keyClick(mesh, Qt::Key_H);
        QCOMPARE(studio.window().workspace().selection.rank(), 1);
        const double live = totalOf(predicted.ranks[1].timeline.memory[1].bytes);
        QVERIFY(eventually([&] { return planned.curves.back().y[1] == live; }));
        QCOMPARE(measured.curves.back().y[1], live + 2 * kGibibyte);
        QCOMPARE(measured.guides[0].value, 4.0 * kGibibyte);
        QCOMPARE(planned.provenance, Provenance::Simulated);
        QCOMPARE(planned.reach, measured.reach);

        auto* chart = named<LineChart>(*page, "Planned memory");
        const auto* tensors = named<QTableView>(*page, "Live tensors");
        const std::vector<MemoryPoint>& points = predicted.ranks[1].timeline.memory;
        const MemoryPoint& peak = *std::ranges::max_element(
            points, {}, [](const MemoryPoint& point) { return totalOf(point.bytes); });
        const QPointF nearPeak(chart->scene().x().pixelOf(peak.seconds) - 1, 100);
        QTest::mouseClick(chart, Qt::LeftButton, {}, nearPeak.toPoint());
        QVERIFY(eventually([&] { return tensors->isVisible(); }));
        QVERIFY(!rowsOf(tensors).filter("attention").isEmpty());
        const QString summary = tensors->parentWidget()->findChild<QLabel*>()->text();
        QVERIFY2(summary.startsWith(toQt(formatBytes(totalOf(peak.bytes)))), qPrintable(summary));

        studio.click("Colour by network");
        const MeshHeat& simulated = *named<MeshCanvas>(*page, "Simulated mesh")->heat();
        QCOMPARE(simulated.lens, MeshLens::Network);
        // 4 sequences of 16 tokens of width 32, in fp32.
        QVERIFY(mesh->heat()->readings->accountOf(MeshLens::Network, 0)[1].contains("8.00 KiB"));
        QVERIFY2(faultsOf(studio).isEmpty(), qPrintable(faultsOf(studio)));
        QVERIFY(simulated.colorOf(1) != mesh->heat()->colorOf(1));
    }

    void aMeshOfAHundredThousandDevicesShowsItsFullestStage() {
        StudioDriver studio;
        studio.open(studio.write("plan.json", R"({"weft": 1,
            "model": {"family": "llama", "layers": 5, "hidden": 4096, "heads": 8, "vocab": 256},
            "cluster": {"device": "h100-sxm", "nodes": 12500},
            "mesh": {"pp": 4, "dp": 3125, "tp": 8}, "pipeline": {"layers_per_stage": [1, 1, 2, 1]},
            "training": {"seq_len": 64, "global_batch": 12500}})"));
        auto* mesh = studio.visible<MeshCanvas>();
        studio.click("Colour by memory");
        QVERIFY(eventually([&] { return mesh->heat()->isKnown(); }));
        const QImage image = mesh->grab().toImage();
        const auto shadeOf = [&](int rank) {
            return qGray(image.pixel(mesh->meshGeometry().device(rank).center().toPoint()));
        };
        QVERIFY(shadeOf(60'000) < shadeOf(99'999) - 20);
        QTest::keyClick(mesh, Qt::Key_H);
        QCOMPARE(studio.window().workspace().selection.rank(), 50'000);
        QCOMPARE(layoutFaults(*mesh->parentWidget()).join('\n'), "");

        // An edit takes the figures away until they are of the new plan.
        studio.click("Decrease tp");
        QVERIFY(eventually([&] { return mesh->heat()->isKnown(); }));
        QCOMPARE(mesh->heat()->readings->memory.size(), 50'000);
    }
};

QTEST_MAIN(StudioChartsTest)
#include "studio_charts_test.moc"
