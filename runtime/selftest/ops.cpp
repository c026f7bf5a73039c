#include "runtime/selftest/ops.h"

#include <algorithm>
#include <iterator>

namespace weft::selftest {
namespace {

struct OpTest {
    void (*reference)(const OpCase& op, Matrices& out) = nullptr;
    std::vector<OpCase> (*cases)(DataType storage) = nullptr;
};

constexpr auto kOpTests = [] {
    EnumArray<OpKind, OpTest> table;
#define WEFT_OP(Kind, function, ...)                                                               \
    if constexpr (hasKernel(OpKind::Kind)) {                                                       \
        table[OpKind::Kind].reference = reference::function;                                       \
    }                                                                                              \
    if constexpr (hasKernel(OpKind::Kind) && !traitsOf(OpKind::Kind).isGradient) {                 \
        table[OpKind::Kind].cases = cases::function;                                               \
    }
#include "core/graph/ops.def"
    return table;
}();

} // namespace

std::vector<OpCase> allCases(DataType storage) {
    std::vector<OpCase> all;
    for (const OpTest& test : kOpTests) {
        if (test.cases != nullptr) {
            std::ranges::move(test.cases(storage), std::back_inserter(all));
        }
    }
    return all;
}

std::vector<Matrix> runReference(const OpCase& opCase) {
    WEFT_CHECK(hasKernel(opCase.kind));
    Matrices outputs = opCase.outputs;
    kOpTests[opCase.kind].reference(opCase, outputs);
    return outputs;
}

} // namespace weft::selftest
