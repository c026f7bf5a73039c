#include "runtime/cuda/attention/fused.h"

#include "runtime/cuda/attention/support.h"
#include "runtime/cuda/kernels/ops.h"

#include <algorithm>

namespace weft::cuda::attention {
namespace {

constexpr std::int64_t kOperandAlignmentBytes = 16;
constexpr std::int64_t kWorkspaceAlignmentBytes = 256;

/// The problem as cuDNN gets it, with the operands that it treats differently in the workspace.
struct Staged {
    Staged(const Problem& original, std::byte* workspace) : problem(original) {
        for (TensorView* view : {&problem.logSumExp, &problem.dk, &problem.dv}) {
            view->data = workspace != nullptr ? workspace + bytes : nullptr;
            view->rowStride = view->columns;
            bytes += std::ssize(view->bytes()) + kWorkspaceAlignmentBytes - 1;
            bytes -= bytes % kWorkspaceAlignmentBytes;
        }
    }

    Problem problem;
    std::int64_t bytes = 0;
};

bool isAligned(const TensorView& view) {
    return reinterpret_cast<std::uintptr_t>(view.data) % kOperandAlignmentBytes == 0 &&
           view.rowStride * bytesOf(view.type) % kOperandAlignmentBytes == 0;
}

void addTo(const TensorView& total, const TensorView& part, const Site& site) {
    const std::array inputs{total, part};
    ops::add({inputs, {&total, 1}, {}, {}}, site);
}

} // namespace

void requireFusable(const Problem& problem) {
    const Shape& shape = problem.shape;
    if (shape.type == DataType::Float32) {
        throw Unsupported("cuDNN's needs bf16 or fp16");
    }
    if (shape.lead != 0 || shape.queryLength != shape.keyLength) {
        throw Unsupported("cuDNN's is used only for whole causal sequences");
    }
    if (shape.sparsity.mask == AttentionMask::Logarithmic) {
        throw Unsupported("cuDNN's has no logarithmic mask");
    }
    const std::array operands{problem.q, problem.k, problem.v, problem.y, problem.dy, problem.dq};
    if (shape.headDim % 8 != 0 || !std::ranges::all_of(operands, isAligned)) {
        throw Unsupported("cuDNN's needs heads that are aligned to 8 elements");
    }
}

FusedAttention::FusedAttention(cudnnHandle_t handle, const Problem& problem)
    : m_stagingBytes(Staged(problem, nullptr).bytes),
      m_graph(handle, Staged(problem, nullptr).problem) {}

void FusedAttention::run(const Problem& problem, const Site& site) {
    const Problem staged = Staged(problem, site.workspace.data()).problem;
    const Site rest{site.stream, site.workspace.subspan(m_stagingBytes)};
    if (problem.direction == Direction::Forward) {
        m_graph.run(staged, rest);
        rearrangeLogSumExps(problem, staged.logSumExp.row(0), site.stream);
    } else {
        rearrangeLogSumExps(problem, staged.logSumExp.row(0), site.stream);
        m_graph.run(staged, rest);
        addTo(problem.dk, staged.dk, site);
        addTo(problem.dv, staged.dv, site);
    }
}

} // namespace weft::cuda::attention
