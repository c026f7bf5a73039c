#pragma once

#include "core/base/check.h"
#include "core/graph/data_type.h"
#include "core/graph/op_kind.h"

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft {

/// This rank's part of a matrix. Only element alignment is promised.
struct TensorView {
    std::byte* data = nullptr;
    DataType type = DataType::Float32;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t rowStride = 0; ///< In elements; more than `columns` in a view of a wider tensor.
    std::int64_t firstRow = 0;  ///< Where this shard starts in the global tensor.
    std::int64_t firstColumn = 0;

    template <class Element = float>
    Element* row(std::int64_t index) const {
        return reinterpret_cast<Element*>(data) + index * rowStride;
    }

    /// For a view without gaps between its rows.
    std::span<std::byte> bytes() const {
        WEFT_CHECK(rows == 1 || rowStride == columns);
        return {data, static_cast<std::size_t>(rows * columns * bytesOf(type))};
    }
};

/// What changes from step to step without recompiling the program.
struct StepValues {
    std::int64_t step = 1; ///< From 1. Counts this update and the earlier ones not skipped.
    double learningRate = 0;
    double tokenWeight = 0; ///< 1 over the step's global count of targets.
    double targetShare = 1; ///< Of the step's tokens, those that are targets.
    double lossScale = 1;   ///< Multiplies every gradient, to keep fp16's from vanishing.
    int layer = 0;          ///< Of the call.
    /// The samples that the run trained on before the call's microbatch and those abreast of it.
    std::int64_t firstSample = 0;

    /// For a loss in which every token counts, masked or not.
    double inputWeight() const { return tokenWeight * targetShare; }
};

/// The operands of one kernel, in the order that core/graph/ops.def documents.
struct KernelArguments {
    std::span<const TensorView> inputs;
    std::span<const TensorView> outputs;
    const Attributes& attributes;
    const StepValues& step;
    /// The microbatch's samples in the device's memory, sequence length + 1 ids each.
    std::span<const std::int32_t> samples;
};

struct Op {
    OpKind kind = OpKind::Zero;
    KernelArguments arguments;
};

} // namespace weft
