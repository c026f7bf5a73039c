#pragma once

#include "runtime/selftest/op_case.h"

// Coded values in fp64, stated apart from the functions that the kernels share.

namespace weft::selftest {

/// The largest magnitude in the block that has that element.
double scaleOfBlock(const Matrix& x, Index row, Index column, Index blockSize);

/// As OpKind::Decode has it.
void decodeInto(const BlockCoding& coding, const Matrix& words, Matrix& weight);

/// What rows of whole blocks stand for.
Matrix valuesOf(const BlockCoding& coding, const Matrix& words);

/// How far apart the two levels lie between which an element of a row of whole blocks falls.
double gapBetweenLevels(const BlockCoding& coding, const Matrix& values, std::size_t index);

} // namespace weft::selftest
