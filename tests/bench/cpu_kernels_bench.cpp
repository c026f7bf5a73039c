// Times each CPU kernel on one thread at the shapes of a small GPT-2, and adds up a training step.
// Each kernel runs alone, so its operands are warmer in cache than they would be in a real step.

#include "runtime/cpu/kernels/kernels.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <deque>
#include <limits>
#include <random>
#include <string>
#include <vector>

using namespace weft;
using enum OpKind;

namespace {

constexpr int kLayers = 4;
constexpr std::int64_t kHidden = 256;
constexpr std::int64_t kHeads = 8;
constexpr std::int64_t kLength = 256;
constexpr std::int64_t kTokens = 8 * kLength;
constexpr std::int64_t kVocabulary = 256;
constexpr std::int64_t kParameters =
    kLayers * (12 * kHidden + 13) * kHidden + (kVocabulary + kLength + 2) * kHidden;
constexpr int kRepeats = 10;

double threadSeconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

struct Call {
    OpKind kind;
    std::vector<TensorView> inputs;
    std::vector<TensorView> outputs;
    Attributes attributes;
    double flops = 0; ///< 0 for a kernel that memory limits.

    /// Counts each operand once.
    double bytes() const {
        std::int64_t total = 0;
        for (const auto* views : {&inputs, &outputs}) {
            for (const TensorView& view : *views) {
                total += view.rows * view.columns * bytesOf(view.type);
            }
        }
        return static_cast<double>(total);
    }
};

class Bench {
public:
    /// Random in [0, 1) if fp32, and otherwise zero. Aligned to a cache line.
    TensorView tensor(std::int64_t rows, std::int64_t columns, DataType type = DataType::Float32) {
        auto& lines =
            m_storage.emplace_back(rows * columns * bytesOf(type) / sizeof(CacheLine) + 1);
        const TensorView view{lines.front().bytes, type, rows, columns, columns};
        if (type == DataType::Float32) {
            std::uniform_real_distribution<float> uniform;
            std::generate_n(view.row(0), rows * columns, [&] { return uniform(m_generator); });
        }
        return view;
    }

    void time(int callsPerStep, const Call& call, const std::string& detail = "") {
        const StepValues step{.learningRate = 1e-3, .tokenWeight = 1.0 / kTokens};
        double best = std::numeric_limits<double>::infinity();
        for (int repeat = 0; repeat < kRepeats; ++repeat) {
            const double start = threadSeconds();
            m_kernels.run(call.kind, {call.inputs, call.outputs, call.attributes, step, m_samples});
            best = std::min(best, threadSeconds() - start);
        }
        m_stepSeconds += callsPerStep * best;
        const std::string name = std::string(nameOf(call.kind)) + " " + detail;
        const double work = call.flops > 0 ? call.flops : call.bytes();
        std::printf("%-36s %8.3f ms x %2d %8.1f %s\n", name.c_str(), 1e3 * best, callsPerStep,
                    1e-9 * work / best, call.flops > 0 ? "GFLOP/s" : "GB/s");
    }

    double stepSeconds() const { return m_stepSeconds; }

private:
    struct alignas(64) CacheLine {
        std::byte bytes[64];
    };

    cpu::Kernels m_kernels{1};
    std::deque<std::vector<CacheLine>> m_storage;
    std::vector<std::int32_t> m_samples =
        std::vector<std::int32_t>(kTokens / kLength * (kLength + 1));
    std::mt19937 m_generator{1};
    double m_stepSeconds = 0;
};

void timeEmbedding(Bench& bench) {
    const TensorView ids = bench.tensor(kTokens, 1, DataType::Int32);
    const TensorView table = bench.tensor(kVocabulary, kHidden);
    const TensorView positions = bench.tensor(kLength, kHidden);
    const TensorView x = bench.tensor(kTokens, kHidden);
    const TensorView y = bench.tensor(kTokens, kHidden);
    bench.time(2, {LoadTokens, {}, {ids}, TokenAttributes{kLength}});
    bench.time(1, {Embedding, {ids, table}, {x}});
    bench.time(1, {EmbeddingWeightGradient, {ids, x}, {table}});
    bench.time(1, {AddPositions, {x, positions}, {y}, SequenceAttributes{kLength}});
    bench.time(1, {PositionsWeightGradient, {y}, {positions}, SequenceAttributes{kLength}});
}

void timeNorms(Bench& bench) {
    constexpr int kNorms = 2 * kLayers + 1;
    const TensorView x = bench.tensor(kTokens, kHidden);
    const TensorView y = bench.tensor(kTokens, kHidden);
    const TensorView dy = bench.tensor(kTokens, kHidden);
    const TensorView gain = bench.tensor(1, kHidden);
    const TensorView bias = bench.tensor(1, kHidden);
    const TensorView moments = bench.tensor(kTokens, 2);
    const TensorView scales = bench.tensor(kTokens, 1);
    bench.time(kNorms, {LayerNorm, {x, gain, bias}, {y, moments}, NormAttributes{1e-5F}});
    bench.time(kNorms, {LayerNormInputGradient, {dy, x, moments, gain}, {y}});
    bench.time(kNorms, {LayerNormWeightGradient, {dy, x, moments}, {gain, bias}});
    bench.time(0, {RmsNorm, {x, gain}, {y, scales}, NormAttributes{1e-5F}});
    bench.time(0, {RmsNormInputGradient, {dy, x, scales, gain}, {y}});
    bench.time(0, {RmsNormWeightGradient, {dy, x, scales}, {gain}});
}

void timeLinear(Bench& bench, int calls, std::int64_t in, std::int64_t out) {
    const TensorView x = bench.tensor(kTokens, in);
    const TensorView y = bench.tensor(kTokens, out);
    const TensorView weight = bench.tensor(out, in);
    const TensorView bias = bench.tensor(1, out);
    const auto flops = static_cast<double>(2 * kTokens * in * out);
    const std::string shape = std::to_string(in) + " to " + std::to_string(out);
    bench.time(calls, {Linear, {x, weight, bias}, {y}, {}, flops}, shape);
    bench.time(calls, {LinearInputGradient, {y, weight}, {x}, {}, flops}, shape);
    bench.time(calls, {LinearWeightGradient, {y, x}, {weight}, {}, flops}, shape);
    bench.time(kLayers, {BiasGradient, {y}, {bias}}, shape);
}

void timeElementwise(Bench& bench) {
    const TensorView x = bench.tensor(kTokens, kHidden);
    const TensorView y = bench.tensor(kTokens, kHidden);
    const TensorView angles = bench.tensor(kLength, kHidden / kHeads);
    bench.time(4 * kLayers, {Add, {x, y}, {y}});
    bench.time(0, {Rotary, {x, angles}, {y}});
    bench.time(0, {RotaryGradient, {x, angles}, {y}});
    bench.time(0, {Copy, {x}, {y}});

    const auto wide = [&] { return bench.tensor(kTokens, 4 * kHidden); };
    bench.time(kLayers, {Gelu, {wide()}, {wide()}});
    bench.time(kLayers, {GeluGradient, {wide(), wide()}, {wide()}});
    bench.time(0, {SwiGlu, {wide(), wide()}, {wide()}});
    bench.time(0, {SwiGluGradient, {wide(), wide(), wide()}, {wide(), wide()}});
}

/// The q, k and v column ranges of one projection.
std::array<TensorView, 3> thirdsOf(TensorView whole) {
    whole.columns /= 3;
    std::array<TensorView, 3> thirds{whole, whole, whole};
    thirds[1].data += whole.columns * sizeof(float);
    thirds[2].data += 2 * whole.columns * sizeof(float);
    return thirds;
}

void timeAttention(Bench& bench) {
    const auto [q, k, v] = thirdsOf(bench.tensor(kTokens, 3 * kHidden));
    const auto [dq, dk, dv] = thirdsOf(bench.tensor(kTokens, 3 * kHidden));
    const TensorView y = bench.tensor(kTokens, kHidden);
    const TensorView dy = bench.tensor(kTokens, kHidden);
    const TensorView logSumExp = bench.tensor(kTokens, kHeads);
    const AttentionAttributes shape{kHidden / kHeads, kLength, kLength};
    constexpr double kProductFlops = kTokens * (kLength + 1) * kHidden; // Unmasked scores only.
    bench.time(kLayers, {Attention, {q, k, v}, {y, logSumExp}, shape, 2 * kProductFlops});
    bench.time(2 * kLayers, {Zero, {}, {dk}}, "dk, dv");
    bench.time(kLayers, {AttentionGradient,
                         {dy, q, k, v, y, logSumExp, dk, dv},
                         {dq, dk, dv},
                         shape,
                         5 * kProductFlops});
}

void timeLoss(Bench& bench) {
    const TensorView logits = bench.tensor(kTokens, kVocabulary);
    const TensorView dlogits = bench.tensor(kTokens, kVocabulary);
    const TensorView targets = bench.tensor(kTokens, 1, DataType::Int32);
    const TensorView statistics = bench.tensor(1, 2 * kTokens);
    const TensorView dstatistics = bench.tensor(1, 2 * kTokens);
    const VocabularyAttributes vocabulary{kVocabulary};
    bench.time(1, {SoftmaxStatistics, {logits, targets}, {statistics}, vocabulary});
    bench.time(1, {CrossEntropy, {statistics}, {bench.tensor(1, 1, DataType::Float64)}});
    bench.time(1, {CrossEntropyGradient, {statistics}, {dstatistics}});
    bench.time(1, {SoftmaxStatisticsGradient,
                   {dstatistics, logits, targets, statistics},
                   {dlogits},
                   vocabulary});
}

void timeOptimizer(Bench& bench) {
    const auto flat = [&] { return bench.tensor(1, kParameters); };
    const TensorView gradient = flat();
    const TensorView squaredNorm = bench.tensor(1, 1, DataType::Float64);
    const AdamWAttributes settings{0.9, 0.95, 1e-8, 0.1, 1};
    bench.time(1, {SquaredNorm, {gradient}, {squaredNorm}, ScaleAttributes{}});
    bench.time(1, {AdamW, {gradient, squaredNorm}, {flat(), flat(), flat()}, settings});
    bench.time(1, {Zero, {}, {gradient}}, "gradients");
}

} // namespace

int main() {
    std::printf("%s\n", cpu::Kernels::describe().c_str());
    Bench bench;
    timeEmbedding(bench);
    timeNorms(bench);
    timeLinear(bench, kLayers, kHidden, 3 * kHidden);
    static_assert(kVocabulary == kHidden, "The output head is timed as one more projection.");
    timeLinear(bench, kLayers + 1, kHidden, kHidden);
    timeLinear(bench, kLayers, kHidden, 4 * kHidden);
    timeLinear(bench, kLayers, 4 * kHidden, kHidden);
    timeElementwise(bench);
    timeAttention(bench);
    timeLoss(bench);
    timeOptimizer(bench);
    std::printf("%-36s %8.3f ms\n", "one step", 1e3 * bench.stepSeconds());
}
