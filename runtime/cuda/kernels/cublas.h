#pragma once

#include "runtime/cuda/kernels/product.h"
#include "runtime/cuda/resources.h"

#include <cublasLt.h>

#include <optional>

namespace weft::cuda::cublas {

using Handle = Owned<cublasLtHandle_t, cublasLtDestroy>;
using Operation = Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;
using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;
using Preference = Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy>;

using TunedKernel = cublasLtMatmulHeuristicResult_t;

/// The fastest kernels need this much, and none gains from more.
inline constexpr std::uint32_t kFullAlignmentBytes = 16;

Handle makeHandle();

/// Whether a product may be put to cuBLASLt at all.
bool mayAsk(const Product& product);

/// A product as cuBLASLt is told of it.
class Descriptors {
public:
    Descriptors(cublasLtHandle_t handle, const Product& product);

    /// For later choices.
    void limitWorkspace(std::uint64_t bytes);

    /// For a product that differs from the first only in how many rows its matrices have. That is
    /// never their contiguous side, so their alignment stays.
    void resizeFor(const Product& product);

    /// The heuristic's best kernel, if it has any.
    std::optional<TunedKernel> choose() const;

    /// A kernel that was chosen for other sizes, if it takes these, with the workspace it now
    /// needs.
    std::optional<TunedKernel> recheck(const TunedKernel& chosen) const;

    void queue(const TunedKernel& kernel, const Product& product, const Site& site);

private:
    cublasLtHandle_t m_handle;
    Operation m_operation;
    Layout m_a;
    Layout m_b;
    Layout m_c;
    Layout m_d;
    Preference m_preference;
};

} // namespace weft::cuda::cublas
