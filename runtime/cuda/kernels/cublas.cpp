#include "runtime/cuda/kernels/cublas.h"

#include "runtime/cuda/status.h"

// cuBLASLt's matrices are column-major, so it reads each of ours as its transpose. It is therefore
// asked for result^T = right^T left^T: its A is our right factor, and its B our left.

namespace weft::cuda::cublas {
namespace {

/// What NVIDIA recommends from Hopper on, and more than earlier GPUs ask for.
constexpr std::uint64_t kMostWorkspaceBytes = 32 << 20;
constexpr std::int64_t kAuxStrideMultiple = 8;

void check(cublasStatus_t status, std::source_location where = std::source_location::current()) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throwFailure("cuBLASLt", cublasLtGetStatusString(status), where);
    }
}

/// Of the start of every row.
std::uint32_t alignmentOf(const TensorView& view) {
    const std::uintptr_t rowBytes = view.rowStride * bytesOf(view.type);
    const std::uintptr_t bits =
        reinterpret_cast<std::uintptr_t>(view.data) | rowBytes | kFullAlignmentBytes;
    return static_cast<std::uint32_t>(bits & -bits);
}

/// cuBLASLt has a C even where it adds nothing.
const TensorView& addendOrResult(const Product& product) {
    return product.addend.data != nullptr ? product.addend : product.result;
}

Layout layoutOf(const TensorView& view) {
    const cudaDataType type = view.type == DataType::BFloat16  ? CUDA_R_16BF
                              : view.type == DataType::Float16 ? CUDA_R_16F
                                                               : CUDA_R_32F;
    cublasLtMatrixLayout_t layout = nullptr;
    check(cublasLtMatrixLayoutCreate(&layout, type, view.columns, view.rows, view.rowStride));
    return Layout(layout);
}

void setRows(const Layout& layout, const TensorView& view) {
    const std::uint64_t rows = view.rows;
    check(cublasLtMatrixLayoutSetAttribute(layout.get(), CUBLASLT_MATRIX_LAYOUT_COLS, &rows,
                                           sizeof rows));
}

template <class Value>
void set(const Operation& operation, cublasLtMatmulDescAttributes_t attribute, const Value& value) {
    check(cublasLtMatmulDescSetAttribute(operation.get(), attribute,
                                         static_cast<const void*>(&value), sizeof(Value)));
}

template <class Value>
void set(const Preference& preference, cublasLtMatmulPreferenceAttributes_t attribute,
         const Value& value) {
    check(cublasLtMatmulPreferenceSetAttribute(preference.get(), attribute, &value, sizeof value));
}

cublasLtEpilogue_t epilogueOf(const Product& product) {
    const bool hasBias = product.bias.data != nullptr;
    if (product.beforeGelu.data != nullptr) {
        return hasBias ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX;
    }
    return hasBias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

/// The epilogue's operands travel in the descriptor, which is read when the product is queued.
void pointEpilogue(const Operation& operation, const Product& product) {
    if (product.bias.data != nullptr) {
        set<void*>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.data);
    }
    if (product.beforeGelu.data != nullptr) {
        set<void*>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, product.beforeGelu.data);
    }
}

Operation operationOf(const Product& product) {
    cublasLtMatmulDesc_t created = nullptr;
    check(cublasLtMatmulDescCreate(&created, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    Operation operation(created);
    const auto transposition = [](const Factor& factor) {
        return factor.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA, transposition(product.right));
    set<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB, transposition(product.left));
    set<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogueOf(product));
    if (product.beforeGelu.data != nullptr) {
        set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, product.beforeGelu.rowStride);
    }
    pointEpilogue(operation, product);
    return operation;
}

Preference preferenceFor(const Product& product) {
    cublasLtMatmulPreference_t created = nullptr;
    check(cublasLtMatmulPreferenceCreate(&created));
    Preference preference(created);
    set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes);
    // The other ways to split the depth round their partial sums to the result's type.
    set<std::uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                       CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignmentOf(product.right.view));
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignmentOf(product.left.view));
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
        alignmentOf(addendOrResult(product)));
    set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignmentOf(product.result));
    return preference;
}

} // namespace

Handle makeHandle() {
    cublasLtHandle_t handle = nullptr;
    check(cublasLtCreate(&handle));
    return Handle(handle);
}

/// cuBLASLt promises nothing for an empty matrix. No preference tells it how an epilogue's operands
/// are aligned, so they must suit any kernel.
bool mayAsk(const Product& product) {
    const auto isAligned = [](const TensorView& view) {
        return reinterpret_cast<std::uintptr_t>(view.data) % kFullAlignmentBytes == 0;
    };
    return !product.isEmpty() && isAligned(product.bias) && isAligned(product.beforeGelu) &&
           product.beforeGelu.rowStride % kAuxStrideMultiple == 0;
}

Descriptors::Descriptors(cublasLtHandle_t handle, const Product& product)
    : m_handle(handle),
      m_operation(operationOf(product)),
      m_a(layoutOf(product.right.view)),
      m_b(layoutOf(product.left.view)),
      m_c(layoutOf(addendOrResult(product))),
      m_d(layoutOf(product.result)),
      m_preference(preferenceFor(product)) {}

void Descriptors::limitWorkspace(std::uint64_t bytes) {
    set(m_preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, bytes);
}

void Descriptors::resizeFor(const Product& product) {
    setRows(m_a, product.right.view);
    setRows(m_b, product.left.view);
    setRows(m_c, addendOrResult(product));
    setRows(m_d, product.result);
}

std::optional<TunedKernel> Descriptors::choose() const {
    TunedKernel kernel{};
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(m_handle, m_operation.get(), m_a.get(), m_b.get(), m_c.get(),
                                       m_d.get(), m_preference.get(), 1, &kernel, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) {
        check(status);
    }
    return status == CUBLAS_STATUS_SUCCESS && found > 0 ? std::optional(kernel) : std::nullopt;
}

std::optional<TunedKernel> Descriptors::recheck(const TunedKernel& chosen) const {
    TunedKernel kernel = chosen;
    const cublasStatus_t status =
        cublasLtMatmulAlgoCheck(m_handle, m_operation.get(), m_a.get(), m_b.get(), m_c.get(),
                                m_d.get(), &chosen.algo, &kernel);
    return status == CUBLAS_STATUS_SUCCESS ? std::optional(kernel) : std::nullopt;
}

void Descriptors::queue(const TunedKernel& kernel, const Product& product, const Site& site) {
    const float alpha = 1;
    const float beta = product.addend.data != nullptr ? 1 : 0;
    // A product in place must name one layout for both C and D.
    const TensorView& addend = addendOrResult(product);
    const Layout& addendLayout = addend.data == product.result.data ? m_d : m_c;
    pointEpilogue(m_operation, product);
    check(cublasLtMatmul(m_handle, m_operation.get(), &alpha, product.right.view.data, m_a.get(),
                         product.left.view.data, m_b.get(), &beta, addend.data, addendLayout.get(),
                         product.result.data, m_d.get(), &kernel.algo, site.workspace.data(),
                         kernel.workspaceSize, site.stream));
}

} // namespace weft::cuda::cublas
