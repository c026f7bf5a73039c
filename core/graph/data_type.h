#pragma once

#include "core/base/enum_array.h"

#include <cstdint>

namespace weft {

enum class DataType : std::uint8_t { Float32, BFloat16, Float16, Float64, Int32 };
WEFT_ENUM_NAMES(DataType, "f32", "bf16", "f16", "f64", "i32");

constexpr std::int64_t bytesOf(DataType type) {
    constexpr EnumArray<DataType, std::int64_t> kBytes{{4, 2, 2, 8, 4}};
    return kBytes[type];
}

} // namespace weft
