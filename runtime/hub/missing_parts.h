#pragma once

#include "core/model/hub_cache.h"

namespace weft::hub {

enum class Part : std::uint8_t { Config, Tokenizer, Weights };

/// Something of a model on the hub that a plan's key asks for.
struct Need {
    std::string_view field;
    HubModel model;
    Part part = Part::Config;
};

/// A prediction needs a model's config alone.
enum class Use : std::uint8_t { Predicting, Checking, Running };

/// What the cache lacks. It asks no server.
std::vector<Need> missingParts(const Plan& plan, Use use);

bool isCached(const HubModel& model, Part part);

/// Each file that an index of weights names. Throws InputError.
std::vector<std::string> shardsIn(const std::filesystem::path& index);

} // namespace weft::hub
