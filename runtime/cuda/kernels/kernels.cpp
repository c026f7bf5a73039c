#include "runtime/cuda/kernels/kernels.h"

#include "core/base/check.h"
#include "runtime/cuda/attention/attention.h"
#include "runtime/cuda/kernels/expert_products.h"
#include "runtime/cuda/kernels/linear.h"
#include "runtime/cuda/kernels/matmul.h"
#include "runtime/cuda/kernels/ops.h"

#include <fmt/core.h>

#include <set>

namespace weft::cuda {
namespace {

/// An op that needs no library.
struct OwnKernel {
    ops::Kernel* run = nullptr;
    ops::WorkspaceBytes* workspaceBytes = nullptr;
};

constexpr auto kOwnKernels = [] {
    EnumArray<OpKind, OwnKernel> table;
#define WEFT_OP(Kind, function, ...)                                                               \
    if constexpr (hasKernel(OpKind::Kind) && !traitsOf(OpKind::Kind).isLibraryCall) {              \
        table[OpKind::Kind].run = ops::function;                                                   \
    }                                                                                              \
    if constexpr (traitsOf(OpKind::Kind).needsWorkspace) {                                         \
        table[OpKind::Kind].workspaceBytes = ops::function##Bytes;                                 \
    }
#include "core/graph/ops.def"
    return table;
}();

const OwnKernel& ownKernelFor(OpKind kind) {
    WEFT_CHECK(kOwnKernels[kind].run != nullptr);
    return kOwnKernels[kind];
}

bool isAttention(OpKind kind) {
    return kind == OpKind::Attention || kind == OpKind::AttentionGradient;
}

} // namespace

struct Kernels::Libraries {
    explicit Libraries(gpu::AttentionPath path) : attention(path) {}

    Attention attention;
    Matmul matmul;
    ExpertProducts experts{matmul};
    std::set<std::string> notes;

    Preparation prepareProduct(std::span<const Op> upcoming) {
        const auto fused =
            upcoming.size() > 1 ? fusedProductOf(upcoming[0], upcoming[1]) : std::nullopt;
        if (const auto bytes = fused ? matmul.prepare(*fused) : std::nullopt) {
            return {*bytes, 2};
        }
        const Product product = productOf(upcoming[0]);
        return noteIfSlow(upcoming[0].kind, product, matmul.prepare(product));
    }

    Preparation prepareExperts(const Op& op) {
        return noteIfSlow(op.kind, tallestProductOf(op), experts.prepare(op));
    }

    Preparation noteIfSlow(OpKind kind, const Product& product, std::optional<std::int64_t> bytes) {
        if (!bytes && !product.isEmpty()) {
            notes.insert(fmt::format(
                "cuBLASLt has no kernel for a {}x{}x{} {} in {}, so it runs on a slow one.",
                product.result.rows, product.result.columns, product.depth(), nameOf(kind),
                nameOf(product.left.view.type)));
        }
        return {bytes.value_or(0)};
    }
};

Kernels::Kernels(gpu::AttentionPath attention)
    : m_libraries(std::make_unique<Libraries>(attention)) {}

Kernels::~Kernels() = default;

Preparation Kernels::prepare(std::span<const Op> upcoming) {
    const Op& op = upcoming.front();
    if (isProduct(op.kind)) {
        return m_libraries->prepareProduct(upcoming);
    }
    if (isExpertProduct(op.kind)) {
        return m_libraries->prepareExperts(op);
    }
    if (isAttention(op.kind)) {
        return {m_libraries->attention.prepare(op)};
    }
    const auto workspaceBytes = ownKernelFor(op.kind).workspaceBytes;
    return {workspaceBytes != nullptr ? workspaceBytes(op.arguments) : 0};
}

void Kernels::run(std::span<const Op> ops, const Site& site) {
    const Op& op = ops.front();
    if (isProduct(op.kind)) {
        const Product product = ops.size() > 1 ? fusedProductOf(op, ops[1]).value() : productOf(op);
        if (!m_libraries->matmul.run(product, site)) {
            multiplyPlainly(product, site);
        }
    } else if (isExpertProduct(op.kind)) {
        m_libraries->experts.run(op, site);
    } else if (isAttention(op.kind)) {
        m_libraries->attention.run(op, site);
    } else {
        ownKernelFor(op.kind).run(op.arguments, site);
    }
}

std::vector<std::string> Kernels::notes() const {
    std::vector<std::string> notes = m_libraries->attention.notes();
    notes.insert(notes.end(), m_libraries->notes.begin(), m_libraries->notes.end());
    return notes;
}

} // namespace weft::cuda
