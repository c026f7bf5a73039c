#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace weft {

/// Specialised beside each enum: the spelling of its values 0, 1, 2... in files and on screen.
template <class Enum>
struct EnumNames;

template <class Enum>
inline constexpr std::size_t kEnumCount = EnumNames<Enum>::kNames.size();

template <class Enum>
constexpr std::string_view nameOf(Enum value) {
    return EnumNames<Enum>::kNames[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::array<Enum, kEnumCount<Enum>> allValues() {
    std::array<Enum, kEnumCount<Enum>> values{};
    for (std::size_t index = 0; index < values.size(); ++index) {
        values[index] = static_cast<Enum>(index);
    }
    return values;
}

template <class Enum>
constexpr std::optional<Enum> valueNamed(std::string_view name) {
    for (const Enum value : allValues<Enum>()) {
        if (nameOf(value) == name) {
            return value;
        }
    }
    return std::nullopt;
}

/// One `Value` for each value of `Enum`.
template <class Enum, class Value>
struct EnumArray {
    std::array<Value, kEnumCount<Enum>> values{};

    static constexpr EnumArray filledWith(const Value& value) {
        EnumArray result;
        result.values.fill(value);
        return result;
    }

    constexpr Value& operator[](Enum key) { return values[static_cast<std::size_t>(key)]; }
    constexpr const Value& operator[](Enum key) const {
        return values[static_cast<std::size_t>(key)];
    }
    constexpr auto begin() { return values.begin(); }
    constexpr auto end() { return values.end(); }
    constexpr auto begin() const { return values.begin(); }
    constexpr auto end() const { return values.end(); }
    bool operator==(const EnumArray&) const = default;
};

} // namespace weft

/// Names the values of an enum, in order. Use inside namespace weft.
#define WEFT_ENUM_NAMES(Enum, ...)                                                                 \
    template <>                                                                                    \
    struct EnumNames<Enum> {                                                                       \
        static constexpr auto kNames = std::to_array<std::string_view>({__VA_ARGS__});             \
    }
