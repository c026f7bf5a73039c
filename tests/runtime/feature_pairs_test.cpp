#include "tests/runtime/verify.h"
#include "tests/support/random_plans.h"

#include <fmt/format.h>

#include <map>
#include <utility>

using namespace weft;
using namespace weft::test;
using enum Feature;

// Any two features train together as one rank does, or are refused together by name.

namespace {

constexpr int kWishes = 20'000;
constexpr int kMostRanks = 12;

using Pair = std::pair<Feature, Feature>;

void forEachPair(const std::set<Feature>& features, const auto& visit) {
    for (auto one = features.begin(); one != features.end(); ++one) {
        for (auto other = std::next(one); other != features.end(); ++other) {
            visit(*one, *other);
        }
    }
}

std::set<Pair> pairsAmong(const std::set<Feature>& features) {
    std::set<Pair> pairs;
    forEachPair(features, [&](Feature one, Feature other) { pairs.emplace(one, other); });
    return pairs;
}

/// Those that no plan file can ask for: two values of one key, or a key that a family lacks.
std::set<Pair> inexpressiblePairs() {
    std::set<Pair> pairs;
    std::vector<std::set<Feature>> alternatives{{Zero1, Zero2, Zero3},
                                                {Chunks, TwoWay, TokenSlices},
                                                {SelectiveRecompute, FullRecompute},
                                                {Gpt2, Llama, GptNeoX, Mixtral, Mlp},
                                                {Tied, Mlp},
                                                {Sparse, Mlp}};
    for (const Feature ofMixtral : {Experts, Capacity, Balancing}) {
        alternatives.push_back({ofMixtral, Gpt2, Llama, GptNeoX, Mlp});
    }
    for (const std::set<Feature>& features : alternatives) {
        pairs.merge(pairsAmong(features));
    }
    return pairs;
}

const std::map<Pair, std::string>& refusals() {
    static const std::map<Pair, std::string> texts{
        {{Context, TokenSlices},
         "context parallelism cannot be combined with the schedule terapipe"},
        {{Context, Mlp}, "context parallelism cannot be combined with the mlp family"},
        {{Context, Capacity}, "a capacity factor cannot be combined with context parallelism"},
        {{Context, Balancing}, "a balancing loss cannot be combined with context parallelism"},
        {{Context, Sparse}, "its ring has every rank attend to the keys of all"},
        {{Experts, Uneven}, "expert parallelism cannot be combined with an uneven mesh"},
        {{TokenSlices, Mlp}, "the schedule terapipe cannot be combined with the mlp family"},
        {{TokenSlices, Capacity},
         "a capacity factor cannot be combined with the schedule terapipe"},
        {{TokenSlices, Balancing},
         "a balancing loss cannot be combined with the schedule terapipe"},
    };
    return texts;
}

struct Wish {
    Plan plan;
    std::set<Feature> features;
    std::string errors;

    bool has(const Pair& pair) const {
        return features.contains(pair.first) && features.contains(pair.second);
    }
};

Wish drawWish(std::mt19937& random) {
    const Plan plan = randomWish(random, kMostRanks);
    Diagnostics diagnostics;
    const bool isValid = resolve(plan, kHost, diagnostics).has_value();
    return {plan, featuresOf(plan), isValid ? "" : toText(diagnostics)};
}

} // namespace

class FeaturePairsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// Keeps, again and again, the valid plan that has the most pairs still missing.
    void initTestCase() {
        std::mt19937 random(qEnvironmentVariableIntValue("WEFT_TRIALS"));
        std::generate_n(std::back_inserter(m_wishes), kWishes, [&] { return drawWish(random); });
        // By pair, the valid plans that have it, for as long as no chosen one does.
        EnumArray<Feature, EnumArray<Feature, std::vector<int>>> missing;
        std::vector<int> gains(kWishes);
        for (int index = 0; index < kWishes; ++index) {
            if (m_wishes[index].errors.empty()) {
                forEachPair(m_wishes[index].features, [&](Feature one, Feature other) {
                    missing[one][other].push_back(index);
                    ++gains[index];
                });
            }
        }
        for (auto best = std::ranges::max_element(gains); *best > 0;
             best = std::ranges::max_element(gains)) {
            m_chosen.push_back(static_cast<int>(best - gains.begin()));
            forEachPair(m_wishes[m_chosen.back()].features, [&](Feature one, Feature other) {
                for (const int index : std::exchange(missing[one][other], {})) {
                    --gains[index];
                }
            });
        }
    }

    void everyPairIsTrainedOrRefused() {
        const auto features = allValues<Feature>();
        std::set<Pair> left = pairsAmong({features.begin(), features.end()});
        std::erase_if(left, [never = inexpressiblePairs()](const Pair& pair) {
            return never.contains(pair) || refusals().contains(pair);
        });
        for (const int index : m_chosen) {
            std::erase_if(left, [&](const Pair& pair) { return m_wishes[index].has(pair); });
        }
        std::string names;
        for (const auto& [one, other] : left) {
            names += fmt::format("{} with {}; ", nameOf(one), nameOf(other));
        }
        QVERIFY2(left.empty(), names.c_str());
    }

    void aPairThatCannotWorkIsRefusedByName() {
        for (const auto& [pair, text] : refusals()) {
            int found = 0;
            for (const Wish& wish : m_wishes) {
                if (wish.has(pair)) {
                    ++found;
                    WEFT_VERIFY_CONTAINS(wish.errors, text);
                }
            }
            QVERIFY2(found > 0, text.c_str());
        }
    }

    void nothingElseIsRefused() {
        for (const Wish& wish : m_wishes) {
            if (!wish.errors.empty()) {
                WEFT_VERIFY_CONTAINS(wish.errors, " cannot be combined with ");
            }
        }
    }

    void theChosenPlansMatchOneRank_data() {
        QTest::addColumn<int>("index");
        for (const int index : m_chosen) {
            QTest::addRow("wish %d", index) << index;
        }
    }

    void theChosenPlansMatchOneRank() {
        QFETCH(int, index);
        VERIFY_MATCHES_ONE_RANK(m_wishes[index].plan);
    }

private:
    std::vector<Wish> m_wishes;
    std::vector<int> m_chosen;
};

QTEST_APPLESS_MAIN(FeaturePairsTest)
#include "feature_pairs_test.moc"
