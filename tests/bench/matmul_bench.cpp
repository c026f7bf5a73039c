// Times Weft's fp32 matmul beside OpenBLAS's on one thread, in interleaved turns, at the shapes of
// a linear layer's three products. Operands come from memory, as they do in a step.

#include "runtime/cpu/kernels/blocked_product.h"
#include "runtime/cpu/kernels/kernels.h"
#include "runtime/cpu/kernels/thread_pool.h"

#include <cblas.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>

using namespace weft::cpu;

namespace {

constexpr int kTurns = 7;

struct Layer {
    int tokens = 0;
    int inputs = 0;
    int outputs = 0;
};

/// Hands out matrices in a ring that is larger than the caches.
class Memory {
public:
    Memory() {
        ::madvise(m_floats, kFloats * sizeof(float), MADV_HUGEPAGE);
        std::fill_n(m_floats, kFloats, 1e-3F);
    }

    Result take(std::int64_t rows, std::int64_t columns) {
        m_used = m_used + rows * columns > kFloats ? 0 : m_used;
        m_used += rows * columns;
        return {m_floats + m_used - rows * columns, columns};
    }

private:
    static constexpr std::int64_t kFloats = 64 << 20;
    float* m_floats =
        static_cast<float*>(::mmap(nullptr, kFloats * sizeof(float), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::int64_t m_used = 0;
};

std::array<MatrixProduct, 3> productsOf(Layer layer, Memory& memory) {
    const auto [tokens, inputs, outputs] = layer;
    const Factor x = memory.take(tokens, inputs).asFactor();
    const Factor weight = memory.take(outputs, inputs).asFactor();
    const Factor dy = memory.take(tokens, outputs).asFactor();
    return {{{tokens, outputs, inputs, x, weight.transposed(), memory.take(tokens, outputs)},
             {tokens, inputs, outputs, dy, weight, memory.take(tokens, inputs)},
             {outputs, inputs, tokens, dy.transposed(), x, memory.take(outputs, inputs), nullptr,
              true}}};
}

void multiplyInOpenBlas(const MatrixProduct& product) {
    const auto size = [](std::int64_t value) { return static_cast<blasint>(value); };
    const auto layout = [](Factor factor) {
        return factor.isTransposed ? CblasTrans : CblasNoTrans;
    };
    cblas_sgemm(CblasRowMajor, layout(product.left), layout(product.right), size(product.rows),
                size(product.columns), size(product.depth), 1, product.left.data,
                size(product.left.stride), product.right.data, size(product.right.stride),
                product.accumulate ? 1 : 0, product.result.data, size(product.result.stride));
}

double secondsOf(const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

int main() {
    openblas_set_num_threads(1);
    Memory memory;
    ThreadPool pool(1);
    std::printf("GFLOP/s of %s, and its ratio to OpenBLAS %s\n%18s%14s%16s%17s\n",
                Kernels::describe().c_str(), openblas_get_corename(), "tokens, in, out", "forward",
                "input gradient", "weight gradient");
    for (const Layer layer : {Layer{2048, 256, 768},
                              {2048, 1024, 256},
                              {1024, 512, 512},
                              {1024, 512, 2816},
                              {1024, 1408, 512},
                              {256, 512, 1408}}) {
        std::printf("%6d%6d%6d", layer.tokens, layer.inputs, layer.outputs);
        for (std::size_t kind = 0; kind < 3; ++kind) {
            double ours = std::numeric_limits<double>::infinity();
            double theirs = ours;
            for (int turn = 0; turn < kTurns; ++turn) {
                MatrixProduct product = productsOf(layer, memory)[kind];
                ours =
                    std::min(ours, secondsOf([&] { multiplyBlocked(product, pool.scratch({})); }));
                product = productsOf(layer, memory)[kind];
                theirs = std::min(theirs, secondsOf([&] { multiplyInOpenBlas(product); }));
            }
            std::printf("%10.0f %4.2fx", 2e-9 * layer.tokens * layer.inputs * layer.outputs / ours,
                        theirs / ours);
        }
        std::printf("\n");
    }
}
