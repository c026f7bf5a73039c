#include "runtime/cuda/attention/attention.h"

#include "runtime/cuda/attention/comparison.h"
#include "runtime/cuda/attention/portable.h"

#include <fmt/core.h>

#include <map>

namespace weft::cuda {

using namespace attention;

namespace {

/// All that the choice of a kernel depends on.
struct ProblemSignature {
    explicit ProblemSignature(const Problem& problem)
        : direction(problem.direction), shape(problem.shape) {
        constexpr std::uintptr_t kAlignmentThatMatters = 16;
        auto layout = layouts.begin();
        for (const TensorView& view :
             {problem.q, problem.k, problem.v, problem.y, problem.dy, problem.dq}) {
            *layout++ = {view.rowStride,
                         reinterpret_cast<std::uintptr_t>(view.data) % kAlignmentThatMatters};
        }
    }

    Direction direction;
    Shape shape;
    std::array<std::pair<std::int64_t, std::uintptr_t>, 6> layouts;

    auto operator<=>(const ProblemSignature&) const = default;
};

std::string describe(const Problem& problem) {
    const Shape& shape = problem.shape;
    return fmt::format("Attention {} ({}, {} x {} tokens, {} heads of {})",
                       problem.direction == Direction::Forward ? "forward" : "backward",
                       nameOf(shape.type), shape.sequences, shape.queryLength, shape.heads,
                       shape.headDim);
}

} // namespace

struct Attention::Choices {
    gpu::AttentionPath path = gpu::AttentionPath::Fastest;
    CudnnHandle handle;
    /// Null for Weft's own kernels.
    std::map<ProblemSignature, std::unique_ptr<FusedAttention>> fused;
    std::vector<std::string> notes;

    /// Whatever keeps cuDNN from agreeing, be it a lack of memory for the trial, training can go
    /// on.
    std::unique_ptr<FusedAttention> choose(const Problem& problem) {
        try {
            requireFusable(problem);
            if (handle == nullptr) {
                handle = makeCudnnHandle();
            }
            auto candidate = std::make_unique<FusedAttention>(handle.get(), problem);
            const double difference = compareWithPortable(*candidate, problem);
            notes.push_back(
                fmt::format("{} runs on cuDNN, which matched Weft's own kernels to {:.1e}.",
                            describe(problem), difference));
            return candidate;
        } catch (const std::runtime_error& reason) {
            notes.push_back(fmt::format("{} runs on Weft's own kernels: {}.", describe(problem),
                                        reason.what()));
            return nullptr;
        }
    }
};

Attention::Attention(gpu::AttentionPath path) : m_choices(std::make_unique<Choices>()) {
    m_choices->path = path;
}

Attention::~Attention() = default;

std::int64_t Attention::prepare(const Op& op) {
    const Problem problem = problemOf(op);
    const auto [entry, isNew] = m_choices->fused.try_emplace(ProblemSignature(problem));
    if (isNew && m_choices->path == gpu::AttentionPath::Fastest) {
        entry->second = m_choices->choose(problem);
    }
    return entry->second ? entry->second->workspaceBytes() : portableWorkspaceBytes(problem);
}

void Attention::run(const Op& op, const Site& site) {
    const Problem problem = problemOf(op);
    // Over a cache that has grown since `prepare`, the shape is new, and is never one of cuDNN's.
    const auto chosen = m_choices->fused.find(ProblemSignature(problem));
    if (chosen != m_choices->fused.end() && chosen->second != nullptr) {
        chosen->second->run(problem, site);
    } else {
        runPortable(problem, site);
    }
}

std::vector<std::string> Attention::notes() const {
    return m_choices->notes;
}

} // namespace weft::cuda
