#pragma once

#include "core/base/enum_array.h"

#include <cstdint>

namespace weft {

enum class ScheduleKind : std::uint8_t {
#define WEFT_SCHEDULE(Kind, function, name) Kind,
#include "core/schedule/schedules.def"
};

template <>
struct EnumNames<ScheduleKind> {
    static constexpr auto kNames = std::to_array<std::string_view>({
#define WEFT_SCHEDULE(Kind, function, name) name,
#include "core/schedule/schedules.def"
    });
};

} // namespace weft
