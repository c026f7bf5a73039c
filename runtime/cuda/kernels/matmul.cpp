#include "runtime/cuda/kernels/matmul.h"

#include "runtime/cuda/kernels/cublas.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <vector>

namespace weft::cuda {
namespace {

using cublas::Descriptors;
using cublas::TunedKernel;

/// All that the choice of a kernel may depend on.
struct Signature {
    struct Matrix {
        Matrix(const TensorView& view)
            : type(view.type),
              sizes{view.rows, view.columns, view.rowStride},
              offsetBytes(reinterpret_cast<std::uintptr_t>(view.data) %
                          cublas::kFullAlignmentBytes) {}

        DataType type;
        std::array<std::int64_t, 3> sizes;
        std::uintptr_t offsetBytes;

        auto operator<=>(const Matrix&) const = default;
    };

    explicit Signature(const Product& product)
        : matrices{product.left.view, product.right.view, product.result,
                   product.addend,    product.bias,       product.beforeGelu},
          transposes{product.left.isTransposed, product.right.isTransposed} {}

    std::array<Matrix, 6> matrices;
    std::array<bool, 2> transposes;

    auto operator<=>(const Signature&) const = default;
};

struct Choice {
    Descriptors descriptors;
    TunedKernel kernel;
};

std::optional<Choice> choose(cublasLtHandle_t handle, const Product& product) {
    if (!cublas::mayAsk(product)) {
        return std::nullopt;
    }
    Descriptors descriptors(handle, product);
    const std::optional<TunedKernel> kernel = descriptors.choose();
    return kernel ? std::optional(Choice{std::move(descriptors), *kernel}) : std::nullopt;
}

Product withHeight(Product product, std::int64_t rows) {
    product.left.view.rows = rows;
    (product.left.isTransposed ? product.right.view : product.result).rows = rows;
    return product;
}

/// Heights that round up to the same power of two share a class.
std::size_t classOfHeight(std::uint64_t rows) {
    return std::bit_width(rows - 1);
}

/// The heuristic is too slow to ask for each of a hundred small products, so it is asked beforehand
/// for the tallest of each class. Its answer holds for that height alone until it is rechecked.
struct ChoicesByHeight {
    Descriptors descriptors;
    std::vector<std::optional<TunedKernel>> byClass;
    std::uint64_t workspaceBytes = 0;

    /// Leaves the descriptors at the product's sizes.
    std::optional<TunedKernel> kernelFor(const Product& product) {
        descriptors.resizeFor(product);
        const std::optional<TunedKernel>& ofClass =
            byClass.at(classOfHeight(product.left.view.rows));
        const std::optional<TunedKernel> kernel =
            ofClass ? descriptors.recheck(*ofClass) : std::nullopt;
        return kernel && kernel->workspaceSize <= workspaceBytes ? kernel : descriptors.choose();
    }
};

std::optional<ChoicesByHeight> chooseByHeight(cublasLtHandle_t handle, const Product& tallest) {
    std::optional<Choice> choice = choose(handle, tallest);
    if (!choice) {
        return std::nullopt;
    }
    ChoicesByHeight choices{std::move(choice->descriptors)};
    for (std::int64_t rows = 1; rows < tallest.left.view.rows; rows *= 2) {
        choices.descriptors.resizeFor(withHeight(tallest, rows));
        choices.byClass.push_back(choices.descriptors.choose());
    }
    choices.byClass.emplace_back(choice->kernel);
    for (const std::optional<TunedKernel>& kernel : choices.byClass) {
        choices.workspaceBytes =
            std::max<std::uint64_t>(choices.workspaceBytes, kernel ? kernel->workspaceSize : 0);
    }
    choices.descriptors.limitWorkspace(choices.workspaceBytes);
    return choices;
}

} // namespace

struct Matmul::Library {
    cublas::Handle handle = cublas::makeHandle();
    std::map<Signature, std::optional<Choice>> choices;
    std::map<Signature, std::optional<ChoicesByHeight>> choicesByHeight;
};

Matmul::Matmul() : m_library(std::make_unique<Library>()) {}

Matmul::~Matmul() = default;

std::optional<std::int64_t> Matmul::prepare(const Product& product) {
    const auto [entry, isNew] = m_library->choices.try_emplace(Signature(product));
    std::optional<Choice>& choice = entry->second;
    if (isNew) {
        choice = choose(m_library->handle.get(), product);
    }
    return choice ? std::optional<std::int64_t>(choice->kernel.workspaceSize) : std::nullopt;
}

bool Matmul::run(const Product& product, const Site& site) {
    std::optional<Choice>& choice = m_library->choices.at(Signature(product));
    if (choice) {
        choice->descriptors.queue(choice->kernel, product, site);
    }
    return choice.has_value();
}

std::optional<std::int64_t> Matmul::prepareForAnyHeight(const Product& tallest) {
    const auto [entry, isNew] = m_library->choicesByHeight.try_emplace(Signature(tallest));
    std::optional<ChoicesByHeight>& choices = entry->second;
    if (isNew) {
        choices = chooseByHeight(m_library->handle.get(), tallest);
    }
    return choices ? std::optional<std::int64_t>(choices->workspaceBytes) : std::nullopt;
}

bool Matmul::runPart(const Product& tallest, const Product& part, const Site& site) {
    std::optional<ChoicesByHeight>& choices = m_library->choicesByHeight.at(Signature(tallest));
    const std::optional<TunedKernel> kernel = choices ? choices->kernelFor(part) : std::nullopt;
    if (kernel) {
        choices->descriptors.queue(*kernel, part, site);
    }
    return kernel.has_value();
}

} // namespace weft::cuda
