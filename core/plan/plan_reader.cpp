#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/calibration/calibration_json.h"
#include "core/plan/fields.h"
#include "core/plan/plan_file.h"
#include "core/plan/ranges.h"
#include "core/plan/spelling.h"

#include <fmt/core.h>

#include <climits>
#include <set>

namespace weft {
namespace {

constexpr std::int64_t kMaxPlanValues = 1 << 19;
constexpr std::int64_t kMaxListItems = 1 << 16;
constexpr std::size_t kMaxStrayKeysShown = 50;

std::string_view expectation(FieldType type) {
    switch (type) {
    case FieldType::Boolean:
        return "true or false";
    case FieldType::Integer:
        return "a whole number";
    case FieldType::Number:
        return "a number";
    default:
        return "text in double quotes";
    }
}

std::string remedyForType(const Field& field, const Json& found) {
    if (found.is_string() && Json::accept(normalised(found.get<std::string>()))) {
        return "Write it without quotes.";
    }
    switch (field.type) {
    case FieldType::Integer:
    case FieldType::Number:
        return adviceOnRange(field);
    case FieldType::Choice:
        return "Choose " + listOf(field.choices) + ".";
    default:
        return fmt::format("Write {}, or remove the key.", expectation(field.type));
    }
}

class PlanReader {
public:
    explicit PlanReader(Diagnostics& diagnostics) : m_diagnostics(diagnostics) {}

    std::optional<Plan> read(const Json& document) {
        if (!document.is_object()) {
            m_diagnostics.error({}, "a plan is a JSON object, and this is " + describe(document),
                                R"(Start from {"weft": 1, "model": {...}}.)");
            return std::nullopt;
        }
        if (!checkVersion(document)) {
            return std::nullopt;
        }
        readSection(document, {});
        return m_plan;
    }

private:
    enum class Stray : std::uint8_t { Unknown, Repeated };

    /// False if the keys cannot be expected to mean what they mean here.
    bool checkVersion(const Json& document) {
        for (const auto& [key, value] : document.items()) {
            if (normalised(key) != "weft") {
                continue;
            }
            if (asInteger(value) == kPlanVersion) {
                return true;
            }
            const bool isNewer = asInteger(value) > kPlanVersion;
            m_diagnostics.error("weft",
                                fmt::format("the format version is {}, and this Weft reads {}",
                                            describe(value), kPlanVersion),
                                isNewer ? "Open the plan in a newer Weft."
                                        : fmt::format("Write \"weft\": {}.", kPlanVersion));
            return !isNewer;
        }
        if (document.contains("model_type")) {
            m_diagnostics.error({}, "this is a Hugging Face config, not a plan",
                                R"(Name it in a plan: {"weft": 1, "model": {"from": "FILE"}}.)");
            return false;
        }
        m_diagnostics.error("weft", "the format version is missing",
                            fmt::format("Add \"weft\": {}.", kPlanVersion));
        return true;
    }

    void readSection(const Json& object, const std::string& section) {
        for (const auto& [key, value] : object.items()) {
            const std::string path =
                section.empty() ? normalised(key) : section + "." + normalised(key);
            if (!m_seen.insert(path).second) {
                reportStray(path, Stray::Repeated);
            } else {
                readKey(path, value);
            }
        }
    }

    void readKey(const std::string& path, const Json& value) {
        if (path == "weft") {
            return;
        }
        if (path == "$schema" && value.is_string()) {
            m_plan.schema = value;
        } else if (path == "calibration") {
            m_plan.calibration =
                value.is_null() ? SharedCalibration() : readCalibration(value, m_diagnostics);
        } else if (const Field* field = findField(path)) {
            readField(*field, value);
        } else if (keysOfSection(path).empty() || path.empty()) {
            reportStray(path, Stray::Unknown);
        } else if (value.is_object()) {
            readSection(value, path);
        } else if (!value.is_null()) {
            m_diagnostics.error(path, "expected an object, found " + describe(value),
                                "Its keys are " + listOf(keysOfSection(path), "and") + ".");
        }
    }

    void reportStray(const std::string& path, Stray kind) {
        if (++m_strayKeys > kMaxStrayKeysShown) {
            return;
        }
        // The key is the user's text, and goes to a terminal.
        const std::string quoted = quote(path);
        const std::string shown = quoted.substr(1, quoted.size() - 2);
        if (kind == Stray::Unknown) {
            m_diagnostics.error(shown, "unknown key", remedyForUnknownKey(path));
        } else {
            m_diagnostics.error(shown, "the key is given twice, in different spellings",
                                "Keep the one that you mean.");
        }
    }

    void readField(const Field& field, const Json& value) {
        if (value.is_null()) {
            return;
        }
        if (field.isList && (!value.is_array() || value.empty())) {
            m_diagnostics.error(field.path,
                                "expected a list with items, found " +
                                    (value.is_array() ? "an empty one" : describe(value)),
                                "Write the items as [a, b], or remove the key.");
            return;
        }
        if (field.isList && std::ssize(value) > kMaxListItems) {
            m_diagnostics.error(field.path,
                                fmt::format("the list has {}, and the limit is {}",
                                            counted(std::ssize(value), "item"),
                                            formatCount(kMaxListItems)),
                                "Shorten it.");
            return;
        }
        FieldValue scalars;
        for (const Json& item : field.isList ? value : Json::array({value})) {
            std::optional<Scalar> scalar = readScalar(field, item);
            if (!scalar) {
                return;
            }
            scalars.push_back(std::move(*scalar));
        }
        field.set(m_plan, scalars);
    }

    std::optional<Scalar> readScalar(const Field& field, const Json& value) {
        if (field.type == FieldType::Boolean && value.is_boolean()) {
            return value.get<bool>();
        }
        if (field.type == FieldType::Integer && asInteger(value)) {
            return *asInteger(value);
        }
        if (field.type == FieldType::Integer && value.is_number() && value > field.maximum) {
            m_diagnostics.error(field.path, describe(value) + " is out of range",
                                adviceOnRange(field));
            return std::nullopt;
        }
        if (field.type == FieldType::Number && value.is_number()) {
            return value.get<double>();
        }
        if (field.type == FieldType::Choice && value.is_string()) {
            return readChoice(field, value);
        }
        if (field.type == FieldType::Path && value.is_string()) {
            return readPath(field, value);
        }
        if (field.type == FieldType::Text && value.is_string()) {
            return value.get<std::string>();
        }
        m_diagnostics.error(
            field.path,
            fmt::format("expected {}, found {}", expectation(field.type), describe(value)),
            remedyForType(field, value));
        return std::nullopt;
    }

    /// The system would end it at a NUL, and open another file.
    std::optional<Scalar> readPath(const Field& field, const std::string& written) {
        if (written.size() < PATH_MAX && written.find('\0') == std::string::npos) {
            return written;
        }
        m_diagnostics.error(
            field.path, quote(written) + " is no path",
            fmt::format("Use fewer than {} bytes, and no NUL.", formatCount(PATH_MAX)));
        return std::nullopt;
    }

    std::optional<Scalar> readChoice(const Field& field, const std::string& written) {
        std::string name = normalised(written);
        if (std::ranges::count(field.choices, name) > 0) {
            return name;
        }
        const std::string choices = "Choose " + listOf(field.choices) + ".";
        if (const auto closest = closestWord(name, field.choices)) {
            m_diagnostics.error(field.path, "unknown value " + quote(written),
                                fmt::format("Did you mean {}? {}", quote(*closest), choices));
        } else {
            m_diagnostics.error(field.path, "unknown value " + quote(written), choices);
        }
        return std::nullopt;
    }

    Diagnostics& m_diagnostics;
    Plan m_plan;
    std::set<std::string> m_seen;
    std::size_t m_strayKeys = 0;
};

} // namespace

std::optional<Plan> parsePlan(std::string_view text, Diagnostics& diagnostics) {
    try {
        return PlanReader(diagnostics).read(parseJson(text, kMaxPlanValues));
    } catch (const InputError& error) {
        diagnostics.error({}, error);
        return std::nullopt;
    }
}

std::optional<Plan> loadPlan(const std::filesystem::path& file, Diagnostics& diagnostics) {
    try {
        std::optional<Plan> plan =
            PlanReader(diagnostics).read(readJson(file, kMaxPlanBytes, kMaxPlanValues));
        if (plan) {
            plan->folder = std::filesystem::weakly_canonical(absolute(file).parent_path());
        }
        return plan;
    } catch (const InputError& error) {
        diagnostics.error({}, error);
        return std::nullopt;
    }
}

} // namespace weft
