#include "core/sim/cost_model.h"

#include "core/graph/op_definition.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

std::vector<OperandSize> sizesOf(const std::vector<Operand>& operands) {
    std::vector<OperandSize> sizes;
    sizes.reserve(operands.size());
    for (const Operand& operand : operands) {
        sizes.push_back({operand.shape, operand.element});
    }
    return sizes;
}

} // namespace

double peakFlopsPerSecond(const DeviceSpec& device, DataType element) {
    return element == DataType::Float32 ? device.fp32FlopsPerSecond : device.halfFlopsPerSecond;
}

double kernelSeconds(const DeviceSpec& device, const Kernel& kernel) {
    const Work work =
        definitionOf(kernel.kind)
            .work({sizesOf(kernel.inputs), sizesOf(kernel.outputs), kernel.attributes});
    double seconds = work.bytes / (device.memoryBytesPerSecond * device.memoryEfficiency);
    if (work.arithmetic != Arithmetic::None) {
        const double efficiency = work.arithmetic == Arithmetic::Matmul
                                      ? device.matmulEfficiency
                                      : device.attentionEfficiency;
        const double peak = peakFlopsPerSecond(device, kernel.inputs.front().element);
        seconds = std::max(seconds, work.flops / (peak * efficiency));
    }
    return device.launchSeconds + seconds;
}

double collectiveSeconds(const DeviceSpec& device, const Collective& collective,
                         const Route& route) {
    // An all-reduce is a reduce-scatter and then an all-gather.
    const double passes = collective.kind == Conversion::AllReduce ? 2 : 1;
    const double ranks = route.ranks;
    const double bytesEach = static_cast<double>(collective.output.bytes()) * (ranks - 1) / ranks;
    const double hops = std::ceil(std::log2(ranks));
    return device.launchSeconds +
           passes * (hops * route.latencySeconds + bytesEach / route.bytesPerSecond);
}

double transferSeconds(const DeviceSpec& device, const Transfer& transfer, const Route& route) {
    return device.launchSeconds + route.latencySeconds +
           static_cast<double>(transfer.buffer.bytes()) / route.bytesPerSecond;
}

} // namespace weft
