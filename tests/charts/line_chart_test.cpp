#include "app/studio/charts/curve_drawing.h"
#include "app/studio/charts/line_chart.h"
#include "app/studio/charts/metric_charts.h"
#include "app/studio/charts/picture_export.h"
#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "tests/studio/studio_driver.h"

#include <QAction>
#include <QPainter>
#include <QSvgRenderer>
#include <QTest>
#include <QXmlStreamReader>

#include <numeric>
#include <random>

using namespace weft;
using namespace weft::studio;

namespace {

/// A loss of 1 at every step, but for a spike.
ChartData flatLoss(int steps, int spikeStep, const QString& name = "loss") {
    Curve loss{.name = name, .color = Qt::red, .smoothing = Smoothing::Mean};
    for (int step = 1; step <= steps; ++step) {
        loss.x.append(step);
        loss.y.append(step == spikeStep ? 12 : 1);
    }
    return {.curves = {loss}, .xUnit = {"step"}, .yUnit = {name}, .hasWholeX = true};
}

/// Around all that is drawn in red.
QRect redExtentOf(const QImage& image) {
    QRect extent;
    for (int y = 0; y < image.height(); ++y) {
        for (int x = 0; x < image.width(); ++x) {
            const QRgb color = image.pixel(x, y);
            extent |= qRed(color) > qGreen(color) + 60 ? QRect(x, y, 1, 1) : QRect();
        }
    }
    return extent;
}

bool showActive(QWidget& widget, QSize size) {
    widget.resize(size);
    widget.show();
    widget.activateWindow();
    return QTest::qWaitForWindowActive(&widget, kPatienceMilliseconds);
}

} // namespace

class LineChartTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void aSeriesIsLikeAVectorAndItsCopiesNeverChange() {
        std::mt19937 random(1);
        std::vector<std::pair<Series, std::vector<double>>> copies(1);
        for (int round = 0; round < 60; ++round) {
            auto [series, values] = copies.back();
            values.resize(random() % 3 == 0 ? random() % (values.size() + 1) : values.size());
            series.truncate(std::ssize(values));
            for (auto count = random() % 700 + 1; count > 0; --count) {
                values.push_back((values.empty() ? -99 : values.back()) + random() % 3);
                series.append(values.back());
            }
            copies.emplace_back(series, values);
        }
        for (const auto& [series, values] : std::span(copies).subspan(1)) {
            QCOMPARE(series.size(), std::ssize(values));
            for (int query = 0; query < 40; ++query) {
                const auto first = static_cast<std::int64_t>(random() % values.size());
                const auto count = static_cast<int>(1 + random() % (values.size() - first));
                const auto part = std::span(values).subspan(first, count);
                const Digest digest = series.digest(first, first + count);
                QCOMPARE(series[first], part.front());
                QCOMPARE(digest.count, count);
                QCOMPARE(digest.sum, std::accumulate(part.begin(), part.end(), 0.0));
                QCOMPARE(QPointF(digest.lowest, digest.highest), QPointF(part[0], part.back()));
                QCOMPARE(series.countBelow(part[0]),
                         std::ranges::lower_bound(values, part[0]) - values.begin());
            }
        }
    }

    void ticksAreRoundAndTellApart() {
        const auto labelsOf = [](Interval values, bool isLogarithmic, double unit = 1) {
            QStringList labels;
            for (const AxisTick& tick :
                 AxisScale{values, {0, 200}, isLogarithmic}.ticks({.size = unit}, 50)) {
                labels << tick.label;
            }
            return labels.join('|');
        };
        QCOMPARE(labelsOf({0, 1e6}, false), "0|500 k|1 M");
        QCOMPARE(labelsOf({999'997, 1e6}, false), "999,997|999,998|999,999|1,000,000");
        QCOMPARE(labelsOf({0, 0.35}, false), "0|0.1|0.2|0.3");
        QCOMPARE(labelsOf({0, 0.35}, false, 0.01), "0|10|20|30");
        QCOMPARE(labelsOf({0, 3e-4}, false), "0|1e-4|2e-4|3e-4");
        QCOMPARE(labelsOf({1, 1e6}, true), "1|100|10 k|1 M");
        QCOMPARE(labelsOf({1, 12}, true), "1|2|5|10");
        QCOMPARE(labelsOf({2.1, 2.9}, true), "2.5");
    }

    void oneSpikeInAMillionShowsAtEveryZoomAndCanBeRead() {
        constexpr int kSpike = 654'321;
        LineChart chart("Loss");
        chart.setData(flatLoss(1'000'000, kSpike));
        QVERIFY(showActive(chart, {400, 200}));
        for (const bool isLogarithmic : {false, true}) {
            chart.link().reset();
            chart.link().setLogarithmic(isLogarithmic);
            chart.logarithmicY()->setChecked(isLogarithmic);
            while (chart.scene().x().values.length() > 100) {
                chart.link().setCursor({});
                const ChartScene scene = chart.scene();
                const QPointF tip(scene.x().pixelOf(kSpike), scene.y().pixelOf(12));
                QCOMPARE_LE(std::abs(redExtentOf(chart.grab().toImage()).top() - tip.y()), 2);

                turnWheel(chart, tip, 5);
                QCOMPARE_LE(std::abs(chart.scene().x().pixelOf(kSpike) - tip.x()), 0.01);
                QCOMPARE(chart.accessibleDescription(), "step: 654,321\nloss: 12");
            }
        }
    }

    void theKeyboardReadsZoomsAndPans() {
        LineChart chart("Loss");
        chart.setData(flatLoss(20, 12));
        chart.link().setSmoothingRadius(5);
        QVERIFY(showActive(chart, {600, 200}));
        for (int press = 0; press < 3; ++press) {
            QTest::keyClick(&chart, Qt::Key_Right);
        }
        // Ten ones and a twelve.
        QCOMPARE(chart.accessibleDescription(), "step: 12\nloss: 12, mean 2");

        QTest::keyClicks(&chart, "wwww");
        const double length = chart.scene().x().values.length();
        QVERIFY(length < 6);
        QTest::keyClicks(&chart, QString(40, 'd'));
        QCOMPARE(chart.scene().x().values.end, 20);
        QCOMPARE(chart.scene().x().values.length(), length);
        QVERIFY2(chart.scene().y().values.end < 2, "the y axis fits what is in view");
        QTest::keyClicks(&chart, "fxy");
        QCOMPARE(chart.scene().x().values.start, 1);
        QVERIFY(chart.scene().x().isLogarithmic && chart.scene().y().isLogarithmic);
    }

    void smoothedThroughputIsAllTheTokensOverAllTheTime() {
        RunSnapshot run;
        run.metrics.apply(RunStarted{.tokensPerStep = 100});
        run.metrics.apply(StepFinished{.step = 1, .seconds = 1});
        run.metrics.apply(StepFinished{.step = 2, .seconds = 9});
        const Analysis unsound{.study = std::make_shared<Study>()};
        const ChartedRun charted{.snapshot = &run, .analysis = &unsound};
        const ChartData data =
            metricChartOf(MetricChart::Throughput, {&charted, 1}, Progress::Step);
        QCOMPARE(smoothedValue(data.curves[0], {0, 1}, 1), 200.0 / 10);
    }

    void aDivergedRunStillHasAxesAndIsMarked() {
        Curve loss{.color = Qt::blue, .marksGaps = true};
        for (const double value : {0.0, -1.0, 1e-300, 1.7e308, qQNaN(), qInf(), -1.7e308}) {
            loss.x.append(static_cast<double>(loss.x.size()));
            loss.y.append(value);
        }
        LineChart chart("Loss");
        chart.resize(400, 200);
        chart.setData({.curves = {loss}});
        for (const bool isLogarithmic : {false, true}) {
            chart.logarithmicY()->setChecked(isLogarithmic);
            const QRect marks = redExtentOf(chart.grab().toImage());
            QCOMPARE_LE(std::abs(marks.left() - chart.scene().x().pixelOf(4)), 2);
            QCOMPARE_LE(std::abs(marks.right() - chart.scene().x().pixelOf(5)), 2);
            QVERIFY(std::isfinite(chart.scene().y().values.length()));
        }
    }

    void anSvgHasVectorsAndTextAndKeepsInsideItsAxes() {
        const QTemporaryDir folder;
        const QString name = "<b>a & b</b>";
        LineChart chart("Loss");
        chart.resize(400, 200);
        chart.setData(flatLoss(10, 5, name));
        chart.link().setZoom(Interval{3.5, 6.5});
        exportPicture(chart, toPath(folder.filePath("loss.SVG")));
        exportPicture(chart, toPath(folder.filePath("loss.png")));
        QCOMPARE(QImage(folder.filePath("loss.png")).size(), QSize(800, 400));
        QVERIFY_THROWS_EXCEPTION(InputError,
                                 exportPicture(chart, toPath(folder.filePath("a.jpg"))));

        QFile file(folder.filePath("loss.SVG"));
        QVERIFY(file.open(QIODevice::ReadOnly));
        const QByteArray svg = file.readAll();
        QStringList texts;
        for (QXmlStreamReader xml(svg); !xml.atEnd(); xml.readNext()) {
            QVERIFY(!xml.hasError() && xml.name() != u"image");
            if (xml.isStartElement() && xml.name() == u"text") {
                texts << xml.readElementText().trimmed();
            }
        }
        QVERIFY2(texts.contains(name) && texts.contains("5"), qPrintable(texts.join('|')));

        QImage drawn(chart.size(), QImage::Format_RGB32);
        QPainter painter(&drawn);
        QSvgRenderer(svg).render(&painter);
        const QRect expected = redExtentOf(chart.grab().toImage());
        QVERIFY(expected.adjusted(-2, -2, 2, 2).contains(redExtentOf(drawn)));
        QVERIFY(redExtentOf(drawn).contains(expected.adjusted(2, 2, -2, -2)));
    }
};

QTEST_MAIN(LineChartTest)
#include "line_chart_test.moc"
