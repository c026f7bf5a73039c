#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/packs.h"

namespace weft::cuda {
namespace {

/// Every type is a whole number of these, and they are moved without a look at their values.
using Word = std::uint16_t;

TensorView asWords(TensorView view) {
    const Index wordsEach = bytesOf(view.type) / Index{sizeof(Word)};
    view.columns *= wordsEach;
    view.rowStride *= wordsEach;
    return view;
}

/// Without a source, it writes zeros.
template <int Width>
struct Move {
    Packed<Word, Width> from, to;

    __device__ void operator()(Index row, Index column) const {
        using Words = Pack<Word, Width>;
        Words words{};
        if (from.data != nullptr) {
            words = reinterpret_cast<const Words&>(from(row, column));
        }
        reinterpret_cast<Words&>(to(row, column)) = words;
    }
};

void moveWords(const TensorView& from, const TensorView& to, const Site& site) {
    withWidth({from, to}, [&]<int Width>(PackWidth<Width>) {
        forEachPack<Width>(to.rows, to.columns, site.stream, Move<Width>{from, to});
    });
}

template <class T>
struct Narrow {
    const float* firstWord;
    Index wordsPerSample;
    Packed<T> x;

    __device__ void operator()(Index row, Index column) const {
        x.store(row, column, {firstWord[row * wordsPerSample + column]});
    }
};

} // namespace

void ops::loadRows(const KernelArguments& arguments, const Site& site) {
    const auto& sample = std::get<RowAttributes>(arguments.attributes);
    const TensorView& x = arguments.outputs[0];
    const float* firstWord =
        reinterpret_cast<const float*>(arguments.samples.data()) + sample.firstWord + x.firstColumn;
    withElement(x.type, [&]<class T>(T) {
        forEachPack<1>(x.rows, x.columns, site.stream,
                       Narrow<T>{firstWord, sample.wordsPerSample, x});
    });
}

void ops::copy(const KernelArguments& arguments, const Site& site) {
    const TensorView& y = arguments.outputs[0];
    TensorView part = arguments.inputs[0];
    const Index skipped =
        (y.firstRow - part.firstRow) * part.rowStride + y.firstColumn - part.firstColumn;
    part.data += skipped * bytesOf(part.type);
    part.rows = y.rows;
    part.columns = y.columns;
    moveWords(asWords(part), asWords(y), site);
}

void ops::zero(const KernelArguments& arguments, const Site& site) {
    moveWords({}, asWords(arguments.outputs[0]), site);
}

} // namespace weft::cuda
