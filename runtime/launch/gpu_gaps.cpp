#include "runtime/launch/gpu_gaps.h"

#include "core/base/words.h"

#include <fmt/core.h>

#include <cstdlib>

namespace weft {
namespace {

Shortfall noGpus() {
    if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        return {fmt::format("CUDA_VISIBLE_DEVICES is {}, which leaves no GPU", quote(visible)),
                "Unset it, or name GPUs that nvidia-smi -L lists."};
    }
    return {"the NVIDIA driver finds no GPU",
            "Check nvidia-smi -L. A container needs to be started with --gpus all."};
}

Shortfall noDriver(const gpu::Survey& survey) {
    if (survey.driver == gpu::Version{} && survey.runtime != gpu::Version{}) {
        return {"there is no NVIDIA driver",
                fmt::format("If there is a GPU, install a driver for CUDA {} or newer. A container "
                            "needs to be started with --gpus all.",
                            survey.runtime.major)};
    }
    return {"CUDA does not start: " + survey.cause,
            "Check nvidia-smi. A driver that has been upgraded may need a reboot."};
}

} // namespace

std::string toText(const gpu::Version& version) {
    const std::string patch = version.patch > 0 ? fmt::format(".{}", version.patch) : "";
    return fmt::format("{}.{}{}", version.major, version.minor, patch);
}

std::optional<Shortfall> shortfallOf(const gpu::Survey& survey) {
    switch (survey.gap) {
    case gpu::Gap::Module:
        return Shortfall{
            "this Weft was built without CUDA",
            "Install the weft-cuda package; or the CUDA toolkit (12.8 or newer), cuDNN 9 and NCCL, "
            "and build Weft again."};
    case gpu::Gap::Libraries:
        return Shortfall{
            "the CUDA module does not load: " + survey.cause,
            "Install the CUDA runtime, cuBLAS, cuDNN 9 and NCCL, and put their folders "
            "on LD_LIBRARY_PATH."};
    case gpu::Gap::Driver:
        return noDriver(survey);
    case gpu::Gap::OldDriver:
        return Shortfall{fmt::format("the driver runs CUDA {}, and Weft was built with CUDA {}",
                                     toText(survey.driver), toText(survey.runtime)),
                         "Upgrade the driver, or build Weft with an older toolkit."};
    case gpu::Gap::Gpus:
    case gpu::Gap::None:
        break;
    }
    return survey.gpus.empty() ? std::optional(noGpus()) : std::nullopt;
}

std::optional<Shortfall> shortfallOf(const gpu::Description& gpu, int index) {
    if (gpu.computeCapability >= gpu::kOldestComputeCapability) {
        return std::nullopt;
    }
    return Shortfall{fmt::format("GPU {} ({}) has compute capability {:.1f}, and Weft needs {:.1f}",
                                 index, gpu.name, gpu.computeCapability / 10.0,
                                 gpu::kOldestComputeCapability / 10.0),
                     "Choose newer GPUs with CUDA_VISIBLE_DEVICES."};
}

} // namespace weft
