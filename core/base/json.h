#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <optional>
#include <string_view>

// The parsing edge. This header is slow to compile: include it from source files only.

namespace weft {

using Json = nlohmann::json;
/// For output, where the order of keys matters to the reader.
using OrderedJson = nlohmann::ordered_json;

inline constexpr int kMaxJsonDepth = 32;
/// Numbers, texts, lists and objects together. Memory follows their count more than the text's
/// size.
inline constexpr std::int64_t kMaxJsonValues = 1 << 22;

/// Throws InputError, naming the line, over bad syntax, a repeated key, deep nesting or too many
/// values. It builds nothing of a text that it refuses.
Json parseJson(std::string_view text, std::int64_t maxValues = kMaxJsonValues);

/// The same for a file, whose name the error then starts with.
Json readJson(const std::filesystem::path& path, std::int64_t maxBytes,
              std::int64_t maxValues = kMaxJsonValues);

/// For a message: "the text \"four\"", "a list", "2.5".
std::string describe(const Json& value);

/// Whole numbers, also when they are written as 4.0 or 1e3.
std::optional<std::int64_t> asInteger(const Json& value);

/// Bytes that are not UTF-8, as a path may hold, become U+FFFD. One line unless `indent` is given.
std::string toText(const OrderedJson& value, int indent = -1);

} // namespace weft
