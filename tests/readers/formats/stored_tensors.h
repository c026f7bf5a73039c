#pragma once

#include "core/model/safetensors.h"

#include <fmt/ranges.h>

namespace weft::readers {

inline std::string safetensorsOf(const std::string& header, const std::string& data = {}) {
    const std::uint64_t length = header.size();
    return std::string(asChars(std::as_bytes(std::span(&length, 1)))) + header + data;
}

/// Each tensor's name, shape and first value.
inline std::string digestOf(const StoredTensors& tensors) {
    std::string digest;
    for (const auto& [name, tensor] : tensors) {
        tensor.checkReadable();
        float first = 0;
        if (tensor.bytes > 0) {
            tensor.read(0, {&first, 1});
        }
        digest += fmt::format("{} {} {}\n", name, tensor.shape, first);
    }
    return digest;
}

} // namespace weft::readers
