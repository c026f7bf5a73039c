#include "core/autoshard/choice_problem.h"
#include "core/lab/steps.h"
#include "tests/lab/experiments.h"

#include <QTest>

#include <map>

using namespace weft;
using namespace weft::lab;
using namespace weft::test;

namespace {

/// Prices that span four orders of magnitude, on pairs that may form cycles or forbid options.
ChoiceProblem drawProblem(std::mt19937& random) {
    const auto drawPrice = [&] {
        return Price{std::pow(10, -7 + random() % 4000 / 1000.0), 4096.0 * (random() % 1000)};
    };
    ChoiceProblem problem;
    problem.options.resize(1 + random() % 5);
    for (std::vector<Price>& options : problem.options) {
        options.resize(1 + random() % 4);
        std::ranges::generate(options, drawPrice);
    }
    for (int first = 0; first < std::ssize(problem.options); ++first) {
        for (int second = 0; second < first; second += 1 + static_cast<int>(random() % 3)) {
            auto& prices = problem.pairs.emplace_back(ChoiceProblem::Pair{first, second}).prices;
            prices.resize(problem.options[first].size());
            for (auto& row : prices) {
                row.resize(problem.options[second].size());
                std::ranges::generate(row, [&] {
                    return random() % 6 == 0 ? std::nullopt : std::optional(drawPrice());
                });
            }
        }
    }
    if (random() % 4 != 0) {
        const std::size_t terms = problem.options.size() + problem.pairs.size();
        problem.mostBytes = 4096.0 * (terms * (300 + random() % 300));
    }
    return problem;
}

std::optional<double> leastSecondsByBruteForce(const ChoiceProblem& problem) {
    std::vector<int> counts(problem.options.size());
    std::ranges::transform(problem.options, counts.begin(), std::ranges::size);
    std::optional<double> least;
    forEachChoice(counts, [&](const std::vector<int>& choices) {
        const std::optional<Price> price = priceOf(problem, choices);
        if (price && price->bytes <= problem.mostBytes) {
            least = std::min(least.value_or(price->seconds), price->seconds);
        }
    });
    return least;
}

} // namespace

// QCOMPARE takes doubles as equal within one part in 1e12, the rounding of their sums.
class LabAutomaticTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theSolverMatchesBruteForce() {
        constexpr int kTrials = 400;
        std::mt19937 random(1);
        int solved = 0;
        for (int trial = 0; trial < kTrials; ++trial) {
            const ChoiceProblem problem = drawProblem(random);
            const std::optional<double> least = leastSecondsByBruteForce(problem);
            const std::optional choices = solve(problem);
            QCOMPARE(choices.has_value(), least.has_value());
            if (choices) {
                const Price price = priceOf(problem, *choices).value();
                QVERIFY(price.bytes <= problem.mostBytes);
                QCOMPARE(price.seconds, *least);
                ++solved;
            }
        }
        QVERIFY(solved > kTrials / 4 && solved < kTrials * 3 / 4);
    }

    void layoutsMatchBruteForceUnderEveryLimit_data() {
        QTest::addColumn<Request>("request");
        QTest::newRow("matmul") << Request{"matmul", "2x4", "m=128,k=64,n=256"};
        QTest::newRow("matmul across nodes") << Request{"matmul", "4x8", "m=512,k=1024,n=12"};
        QTest::newRow("feed-forward")
            << Request{"feed-forward", "1x4", "batch=128,model=64,hidden=128"};
    }

    void layoutsMatchBruteForceUnderEveryLimit() {
        QFETCH(Request, request);
        request.isAutomatic = true;
        Question question = readRequest(request);
        std::map<std::int64_t, double> leastSecondsByBytes;
        forEachExperiment(question.setup, [&](const Experiment& experiment) {
            const Account account = accountFor(experiment);
            double& least =
                leastSecondsByBytes.emplace(account.memoryBytes, account.seconds).first->second;
            least = std::min(least, account.seconds);
        });

        // Each limit at which more memory first buys time, and the byte before it.
        std::optional<double> best;
        int improvements = 0;
        for (const auto& [bytes, seconds] : leastSecondsByBytes) {
            if (best && seconds >= *best) {
                continue;
            }
            question.memoryLimitBytes = bytes - 1;
            if (best) {
                QCOMPARE(accountFor(answer(question)).seconds, *best);
            } else {
                QVERIFY_THROWS_EXCEPTION(Refusal, answer(question));
            }
            question.memoryLimitBytes = bytes;
            const Account account = accountFor(answer(question));
            QCOMPARE(account.seconds, seconds);
            QVERIFY(account.memoryBytes <= bytes);
            best = seconds;
            ++improvements;
        }
        QVERIFY2(improvements > 1, "the limit never binds");
        question.memoryLimitBytes.reset();
        QCOMPARE(accountFor(answer(question)).seconds, *best);
    }

    void whatIsAssignedStaysSo() {
        const Request request{.operation = "matmul", .rules = "A.k=x,C=-", .isAutomatic = true};
        const Experiment experiment = experimentFor(request);
        QCOMPARE(experiment.cuts.front(), (Cuts{{1, kNoDimension}}));
        QCOMPARE(experiment.cuts.back(), kWhole);
    }
};

QTEST_GUILESS_MAIN(LabAutomaticTest)
#include "lab_automatic_test.moc"
