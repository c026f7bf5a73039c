#include "runtime/selftest/placed_case.h"

#include "core/base/check.h"
#include "core/base/half.h"
#include "runtime/selftest/coded_matrix.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace weft::selftest {
namespace {

const std::size_t kPageBytes = sysconf(_SC_PAGESIZE);

/// A 16-bit element that converts to and from a number as the built-in types do.
template <std::uint16_t (*Narrow)(float), float (*Widen)(std::uint16_t)>
class Half {
public:
    explicit Half(double value = 0) : m_bits(Narrow(static_cast<float>(value))) {}
    operator double() const { return Widen(m_bits); }

private:
    std::uint16_t m_bits;
};

/// Calls `body(element, index)` on a view's elements.
template <class Body>
void forEachElement(const TensorView& view, const Body& body) {
    const auto visit = [&]<class Element>(Element) {
        for (std::int64_t row = 0; row < view.rows; ++row) {
            auto* elements = view.row<Element>(row);
            for (std::int64_t column = 0; column < view.columns; ++column) {
                body(elements[column], row * view.columns + column);
            }
        }
    };
    switch (view.type) {
    case DataType::Float32:
        return visit(float{});
    case DataType::Float64:
        return visit(double{});
    case DataType::Int32:
        return visit(std::int32_t{});
    case DataType::BFloat16:
        return visit(Half<toBFloat16, fromBFloat16>());
    case DataType::Float16:
        return visit(Half<toFloat16, fromFloat16>());
    }
}

} // namespace

GuardedTensor::GuardedTensor(const Matrix& matrix, std::int64_t gapColumns) {
    const std::int64_t stride = matrix.columns + gapColumns;
    const std::size_t viewBytes = (matrix.rows * stride - gapColumns) * bytesOf(matrix.type);
    const std::size_t bytes = (viewBytes / kPageBytes + 2) * kPageBytes;
    void* mapping =
        mmap(nullptr, bytes + kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    WEFT_CHECK(mapping != MAP_FAILED);
    WEFT_CHECK(mprotect(mapping, bytes, PROT_READ | PROT_WRITE) == 0);
    std::memset(mapping, 0xff, bytes);

    m_accessible = {static_cast<std::byte*>(mapping), bytes};
    m_view = {.data = m_accessible.last(viewBytes).data(),
              .type = matrix.type,
              .rows = matrix.rows,
              .columns = matrix.columns,
              .rowStride = stride,
              .firstRow = matrix.firstRow,
              .firstColumn = matrix.firstColumn};
    const double* values = matrix.values.data();
    forEachElement(m_view, [&]<class Element>(Element& element, std::int64_t index) {
        if (!std::isnan(values[index])) {
            element = static_cast<Element>(values[index]);
        }
    });
    m_original.assign(m_accessible.data(), m_accessible.data() + bytes);
}

GuardedTensor::~GuardedTensor() {
    munmap(m_accessible.data(), m_accessible.size() + kPageBytes);
}

bool GuardedTensor::isUnchangedOutside(std::span<const TensorView> written) const {
    std::vector<std::byte> expected = m_original;
    if (std::ranges::count(written, m_view.data, &TensorView::data) > 0) {
        const std::int64_t elementBytes = bytesOf(m_view.type);
        for (std::int64_t row = 0; row < m_view.rows; ++row) {
            const std::byte* start = m_view.data + row * m_view.rowStride * elementBytes;
            std::memcpy(expected.data() + (start - m_accessible.data()), start,
                        m_view.columns * elementBytes);
        }
    }
    return std::memcmp(expected.data(), m_accessible.data(), expected.size()) == 0;
}

PlacedCase::PlacedCase(const OpCase& opCase, Gaps gaps, std::span<const Alias> aliases)
    : m_case(opCase) {
    const std::int64_t gapStep = gaps == Gaps::None ? 0 : (gaps == Gaps::Odd ? 1 : 8);
    const auto place = [&](const Matrix& matrix) {
        return m_tensors.emplace_back(matrix, gapStep * (std::ssize(m_tensors) + 1)).view();
    };
    std::ranges::transform(opCase.inputs, std::back_inserter(m_inputs), place);
    std::ranges::transform(opCase.outputs, std::back_inserter(m_outputs), place);
    for (const auto& list : {aliases, std::span(opCase.requiredAliases)}) {
        for (const Alias alias : list) {
            m_outputs[alias.output] = m_inputs[alias.input];
        }
    }
}

KernelArguments PlacedCase::arguments() const {
    return {m_inputs, m_outputs, m_case.attributes, m_case.step, m_case.samples};
}

std::vector<std::span<std::byte>> PlacedCase::blocks() const {
    std::vector<std::span<std::byte>> blocks(m_tensors.size());
    std::ranges::transform(m_tensors, blocks.begin(), &GuardedTensor::block);
    return blocks;
}

std::vector<Matrix> PlacedCase::outputs() const {
    std::vector<Matrix> matrices;
    for (const TensorView& view : m_outputs) {
        double* values = matrices.emplace_back(view.rows, view.columns, view.type).values.data();
        forEachElement(view, [&](auto element, std::int64_t index) { values[index] = element; });
        if (const auto& coding = m_case.outputs[matrices.size() - 1].coding) {
            matrices.back() = valuesOf(*coding, matrices.back());
        }
    }
    return matrices;
}

bool PlacedCase::wroteOnlyOutputs() const {
    return std::ranges::all_of(m_tensors, [&](const GuardedTensor& tensor) {
        return tensor.isUnchangedOutside(m_outputs);
    });
}

bool PlacedCase::wroteNothing() const {
    return std::ranges::all_of(
        m_tensors, [](const GuardedTensor& tensor) { return tensor.isUnchangedOutside({}); });
}

} // namespace weft::selftest
