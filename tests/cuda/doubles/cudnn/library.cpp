#include "tests/cuda/doubles/cudnn/interpreter.h"
#include "tests/cuda/doubles/operands.h"
#include "tests/cuda/doubles/refusal.h"

namespace weft::doubles::cudnn {
namespace {

struct Handle {
    static constexpr const char* kName = "a cuDNN handle";

    cudaStream_t stream = nullptr;
};

/// A scalar is read at the call. With the planted fault cudnn-wrong, it is misread by a tenth.
void bind(Bindings& bindings, const Tensor& tensor) {
    if (tensor.isVirtual) {
        return;
    }
    refuseUnless(bindings.addresses.contains(tensor.id), CUDNN_STATUS_BAD_PARAM,
                 "a tensor has no address");
    const void* address = bindings.addresses[tensor.id];
    if (tensor.isByValue) {
        const float value = tensor.type == CUDNN_DATA_INT32
                                ? static_cast<float>(*static_cast<const std::int32_t*>(address))
                                : *static_cast<const float*>(address);
        bindings.scalars[tensor.id] = plantedFault("cudnn-wrong") ? 0.9F * value : value;
        return;
    }
    refuseUnless(reinterpret_cast<std::uintptr_t>(address) % tensor.alignmentBytes == 0,
                 CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER,
                 "a tensor is less aligned than was promised");
    const std::int64_t elementBytes = tensor.type == CUDNN_DATA_FLOAT ? 4 : 2;
    failUnlessOnDevice({"a cuDNN tensor", address, tensor.span() * elementBytes});
}

void execute(cudaStream_t stream, const Descriptor& plan, const Descriptor& pack) {
    const Descriptor& engine =
        plan.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).child(CUDNN_ATTR_ENGINECFG_ENGINE);
    const std::vector<Node> nodes = readGraph(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH));
    const auto addresses = pack.list<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
    Bindings bindings;
    for (const std::int64_t id : pack.list<std::int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)) {
        bindings.addresses.emplace(id, addresses.at(bindings.addresses.size()));
    }
    for (const Node& node : nodes) {
        bind(bindings, node.output);
        for (const Tensor& input : node.inputs) {
            bind(bindings, input);
        }
    }
    auto* workspace = pack.value<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    failUnlessOnDevice({"cuDNN's workspace", workspace, kWorkspaceBytes});
    enqueueWithWorkspace(stream, "cudnnBackendExecute", workspace, kWorkspaceBytes,
                         [=] { interpret(nodes, bindings); });
}

} // namespace
} // namespace weft::doubles::cudnn

using namespace weft::doubles;
using namespace weft::doubles::cudnn;

size_t cudnnGetVersion() {
    return CUDNN_VERSION;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
    return status == CUDNN_STATUS_NOT_SUPPORTED ? "not supported" : "the call was refused";
}

void cudnnGetLastErrorString(char* message, size_t /*maxSize*/) {
    *message = 0;
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
    *handle = LiveObjects<Handle>::add<cudnnHandle_t>({});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    LiveObjects<Handle>::remove(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    LiveObjects<Handle>::find(handle)->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* streamId) {
    *streamId = LiveObjects<Handle>::find(handle)->stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    return statusOf<cudnnStatus_t>(__func__, [&] {
        execute(LiveObjects<Handle>::find(handle)->stream,
                *LiveObjects<Descriptor>::find(executionPlan),
                *LiveObjects<Descriptor>::find(variantPack));
    });
}
