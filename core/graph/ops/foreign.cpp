#include "core/graph/backward.h"
#include "core/graph/op_definition.h"

namespace weft {
namespace {

void foreignPassBackward(GradientRule& rule) {
    rule.emit(OpKind::ForeignPassGradient, {rule.outputGradient(), rule.output(1)}, {0});
}

void storedAttentionBackward(GradientRule& rule) {
    rule.emit(OpKind::StoredAttentionGradient,
              {rule.outputGradient(), rule.input(0), rule.input(1), rule.input(2), rule.output(1)},
              {0, 1, 2});
}

template <double PassAttributes::* BytesEach>
Work foreignPassWork(const OperandSizes& sizes) {
    return {.bytes = sizes.inputs[0].elements() *
                     (std::get<PassAttributes>(sizes.attributes).*BytesEach)};
}

/// Products of the whole square, with a softmax and any dropout between them. Each of those reads
/// or writes the scores in memory, `passes` times in all.
Work storedAttentionWork(const OperandSizes& sizes, const OperandSize& kept, int products,
                         int passes) {
    const auto& attention = std::get<AttentionAttributes>(sizes.attributes);
    const OperandSize& queries = sizes.inputs[0];
    const double flops = 2.0 * products * queries.elements() * attention.keyLength;
    const double scores = queries.elements() / attention.headDim * attention.keyLength;
    const double width = bytesOf(kept.element);
    const bool hasDropout = kept.elements() > scores;
    const double bytes = scores * (passes * width + (hasDropout ? 2 * width + 1 : 0));
    return {bytes,
            Arithmetic::Matmul,
            flops,
            flops,
            {queries.shape.rows * (queries.shape.columns / attention.headDim), attention.keyLength},
            bytes};
}

Work storedForwardWork(const OperandSizes& sizes) {
    return storedAttentionWork(sizes, sizes.outputs[1], 2, 4);
}

Work storedBackwardWork(const OperandSizes& sizes) {
    return storedAttentionWork(sizes, sizes.inputs[4], 4, 7);
}

} // namespace

OpDefinition definitions::foreignPass() {
    return {.forms = {{"th->th,tH", "th"}},
            .inPlace = {{0, 0}},
            .backward = foreignPassBackward,
            .work = foreignPassWork<&PassAttributes::forwardBytes>};
}

OpDefinition definitions::foreignPassGradient() {
    return {.forms = {{"th,tH->th", "th", 1}},
            .inPlace = {{0, 0}},
            .work = foreignPassWork<&PassAttributes::backwardBytes>};
}

OpDefinition definitions::storedAttention() {
    return {.forms = {{"th,TH,TH->th,tH", "th"}},
            .backward = storedAttentionBackward,
            .work = storedForwardWork};
}

OpDefinition definitions::storedAttentionGradient() {
    return {.forms = {{"th,th,TH,TH,tH->th,TH,TH", "th"}}, .work = storedBackwardWork};
}

} // namespace weft
