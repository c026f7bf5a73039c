#include "runtime/cuda/kernels/coded_blocks.h"
#include "runtime/cuda/kernels/ops.h"

namespace weft::cuda {
namespace {

template <class T, int Width>
struct Decode {
    Packed<std::int32_t> words;
    Packed<T, Width> weight;
    BlockCoding coding;
    Index firstInBlock;

    __device__ void operator()(Index row, Index column) const {
        Floats<Width> values;
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            const auto place = static_cast<unsigned>(firstInBlock + column + i);
            const auto size = static_cast<unsigned>(coding.blockSize);
            const CodedBlock block{&words(row, place / size * coding.blockWords())};
            values[i] = block.valueAt(coding.code, place % size);
        }
        weight.store(row, column, values);
    }
};

/// A warp takes a block.
template <class T>
struct RoundBlock {
    Packed<T> x, y;
    BlockCoding coding;
    Index columns;

    __device__ void operator()(Index block) const {
        const Index row = block / coding.blocksFor(columns);
        const Index first = block % coding.blocksFor(columns) * coding.blockSize;
        const Index end = min(columns, first + coding.blockSize);
        float largest = 0;
        for (Index column = first + laneInWarp(); column < end; column += kWarpLanes) {
            largest = scaleWith(largest, x.load(row, column)[0]);
        }
        largest = acrossWarp(largest, WiderScale{});
        for (Index column = first + laneInWarp(); column < end; column += kWarpLanes) {
            const std::uint8_t symbol = symbolOf(coding.code, x.load(row, column)[0], largest);
            y.store(row, column, {levelOf(coding.code, symbol) * largest});
        }
    }
};

} // namespace

void ops::decode(const KernelArguments& arguments, const Site& site) {
    const auto& coding = std::get<BlockCoding>(arguments.attributes);
    const TensorView& weight = arguments.outputs[0];
    withPacking({weight}, [&]<class T, int Width>(Packing<T, Width>) {
        const Decode<T, Width> body{arguments.inputs[0], weight, coding,
                                    weight.firstColumn % coding.blockSize};
        forEachPack<Width>(weight.rows, weight.columns, site.stream, body);
    });
}

void ops::fakeQuantize(const KernelArguments& arguments, const Site& site) {
    const auto& coding = std::get<BlockCoding>(arguments.attributes);
    const TensorView& x = arguments.inputs[0];
    withElement(x.type, [&]<class T>(T) {
        forEachWithWarp(x.rows * coding.blocksFor(x.columns), site.stream,
                        RoundBlock<T>{x, arguments.outputs[0], coding, x.columns});
    });
}

} // namespace weft::cuda
