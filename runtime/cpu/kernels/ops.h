#pragma once

#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/kernel_arguments.h"

/// One kernel for each OpKind, which documents its operands.
namespace weft::cpu::ops {

using Kernel = void(const KernelArguments& arguments, ThreadPool& pool);

// movement.cpp
Kernel loadTokens;
Kernel copy;
Kernel zero;

// embedding.cpp
Kernel embedding;
Kernel embeddingWeightGradient;
Kernel addPositions;
Kernel positionsWeightGradient;

// norm.cpp
Kernel layerNorm;
Kernel layerNormInputGradient;
Kernel layerNormWeightGradient;
Kernel rmsNorm;
Kernel rmsNormInputGradient;
Kernel rmsNormWeightGradient;

// linear.cpp
Kernel linear;
Kernel linearInputGradient;
Kernel linearWeightGradient;
Kernel biasGradient;

// elementwise.cpp
Kernel add;
Kernel gelu;
Kernel geluGradient;
Kernel swiGlu;
Kernel swiGluGradient;
Kernel rotary;
Kernel rotaryGradient;

// attention.cpp
Kernel attention;
Kernel attentionGradient;

// loss.cpp
Kernel softmaxStatistics;
Kernel softmaxStatisticsGradient;
Kernel crossEntropy;
Kernel crossEntropyGradient;

// optimizer.cpp
Kernel squaredNorm;
Kernel adamW;

} // namespace weft::cpu::ops
