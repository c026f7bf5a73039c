#pragma once

#include "runtime/selftest/case_list.h"
#include "runtime/selftest/reference_loops.h"

// What the files in ops/ give each op that has a kernel.

/// `out` starts as the case's outputs. Unused rows of experts' slots are left as they were.
namespace weft::selftest::reference {
#define WEFT_OP(Kind, function, ...) void function(const OpCase& op, Matrices& out);
#include "core/graph/ops.def"
} // namespace weft::selftest::reference

/// With those of the op's gradients. Every storage type has the same ops and shapes.
namespace weft::selftest::cases {
#define WEFT_OP(Kind, function, ...) std::vector<OpCase> function(DataType storage);
#include "core/graph/ops.def"
} // namespace weft::selftest::cases
