// Times a chart's frames and a run's live updates, on the thread's own clock. See
// docs/performance.md.

#include "app/studio/charts/line_chart.h"
#include "app/studio/run/run_reader.h"
#include "core/base/check.h"
#include "core/base/files.h"

#include <QApplication>
#include <QTemporaryDir>
#include <QWheelEvent>

#include <fmt/core.h>

#include <cmath>
#include <ctime>
#include <random>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr std::array kLengths{10'000, 100'000, 1'000'000};

double threadMilliseconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) * 1e-6;
}

double noisyLoss(int step, std::mt19937& random) {
    const double spike = random() % 20'000 == 0 ? 3 : 0;
    return 2 + 8 * std::pow(step, -0.3) + std::normal_distribution(0.0, 0.1)(random) + spike;
}

/// Zooms from the whole run down to a few steps and back, with a pan and a readout at each level.
void timeFrames(int points, std::int64_t smoothingRadius) {
    Curve loss{
        .name = "loss", .color = seriesColor(0), .smoothing = Smoothing::Mean, .marksGaps = true};
    std::mt19937 random(1);
    for (int step = 1; step <= points; ++step) {
        loss.x.append(step);
        loss.y.append(noisyLoss(step, random));
    }
    LineChart chart("Loss");
    chart.resize(1366, 700);
    chart.setData({.curves = {loss}, .hasWholeX = true});
    chart.link().setSmoothingRadius(smoothingRadius);

    QImage screen(chart.size(), QImage::Format_RGB32);
    chart.render(&screen);
    std::vector<double> frames;
    const auto timeFrame = [&](QPoint wheel) {
        const double start = threadMilliseconds();
        QWheelEvent event({700, 300}, {}, {}, wheel, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&chart, &event);
        chart.render(&screen);
        frames.push_back(threadMilliseconds() - start);
    };
    while (chart.scene().x().values.length() > 20) {
        timeFrame({0, 120});
        timeFrame({120, 0});
    }
    while (chart.link().view().zoom) {
        timeFrame({-120, 0});
        timeFrame({0, -120});
    }
    std::ranges::sort(frames);
    fmt::print("{:>9} points, smoothing {:<3}  frame: median {:5.2f} ms, slowest {:5.2f} ms\n",
               points, smoothingRadius > 0 ? "on" : "off", frames[frames.size() / 2],
               frames.back());
}

/// What the studio does for each poll of a run that already has so many steps.
void timeUpdates(int steps) {
    const QTemporaryDir temporary;
    const RunFolder folder{temporary.path().toStdString()};
    AppendFile log(folder.events());
    std::mt19937 random(1);
    int step = 0;
    const auto addSteps = [&](int count) {
        std::string lines;
        for (const int last = step + count; step < last;) {
            ++step;
            lines +=
                toJsonLine(StepFinished{step, noisyLoss(step, random), 1, 1e-3, 0.1, 0.1 * step});
        }
        log.append(lines);
    };
    log.append(toJsonLine(RunStarted{.ranks = 1, .tokensPerStep = 1024}));
    addSteps(steps);
    RunReader reader(folder);
    reader.catchUp();

    std::vector<double> updates;
    for (int update = 0; update < 101; ++update) {
        addSteps(10);
        const double start = threadMilliseconds();
        reader.catchUp();
        reader.takeLog();
        WEFT_CHECK(reader.snapshot().lastStep->step == step);
        updates.push_back(threadMilliseconds() - start);
    }
    std::ranges::sort(updates);
    fmt::print("{:>9} steps, 10 more        update: median {:5.2f} ms\n", steps,
               updates[updates.size() / 2]);
}

} // namespace

int main(int count, char** arguments) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(count, arguments);
    applyTheme(ColorScheme::Light);
    for (const std::int64_t smoothingRadius : {0, 50}) {
        for (const int points : kLengths) {
            timeFrames(points, smoothingRadius);
        }
    }
    for (const int steps : kLengths) {
        timeUpdates(steps);
    }
}
