#pragma once

#include "core/sim/study.h"

#include <QTemporaryDir>
#include <QTest>

#include <random>

/// Fails unless `text` holds `part`, and then shows both.
#define WEFT_VERIFY_CONTAINS(text, part)                                                           \
    QVERIFY2(std::string(text).find(part) != std::string::npos,                                    \
             (std::string("no \"") + (part) + "\" in: " + std::string(text)).c_str())

#define WEFT_VERIFY_NEAR(actual, expected, tolerance)                                              \
    QVERIFY2(                                                                                      \
        std::abs((actual) - (expected)) <= (tolerance),                                            \
        qPrintable(QString("%1 is not %2").arg(actual, 0, 'g', 12).arg(expected, 0, 'g', 12)))

namespace weft::test {

/// The same on every machine, so that predictions are too.
inline constexpr Host kHost{.cores = 16, .memoryBytes = std::int64_t{64} << 30};

/// 4 layers of width 32, 4 heads, 16 tokens a sequence, 8 sequences a step, 3 steps, one rank.
Plan tinyPlan(Family family = Family::Gpt2);

/// A shipped example.
Plan examplePlan(std::string_view id);

/// Those that train as one device does, without the custom one.
std::vector<ScheduleKind> synchronousSchedules();
inline constexpr std::array kAsynchronousSchedules{
    ScheduleKind::PipeDream, ScheduleKind::PipeDream2BW, ScheduleKind::AmpNet};

/// Rows of a data-driven test, each with a `seed`. WEFT_TRIALS=500 goes further than a routine run
/// has time for.
void addSeeds(int count);

/// To train on. The manual changes with every edit of the docs, and a seeded test must not.
std::string seededText(std::int64_t seed);
/// 200 kB of seeded sentences, for a test that needs words to learn.
std::string seededSentences();

/// Aborts, with the diagnostics, unless the plan compiles.
Study studyOf(const Plan& plan);

/// Everything that reading and checking `json` reports, as `weft check` prints it.
std::string problemsOf(std::string_view json);
std::string problemsOf(const Plan& plan);
std::string toText(const Diagnostics& diagnostics);

class TemporaryFolder {
public:
    std::filesystem::path path() const { return m_folder.path().toStdString(); }
    std::filesystem::path operator/(const std::filesystem::path& name) const {
        return path() / name;
    }
    /// Makes the folders on the way.
    std::filesystem::path write(const std::filesystem::path& name, std::string_view contents) const;

private:
    QTemporaryDir m_folder;
};

std::string contentsOf(const std::filesystem::path& file);

} // namespace weft::test
