#include "core/base/diagnostic.h"

#include "core/base/check.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

bool isWithin(std::string_view inner, std::string_view outer) {
    return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '.');
}

} // namespace

std::string toText(const Diagnostic& diagnostic) {
    std::string text = fmt::format("{}: ", nameOf(diagnostic.severity));
    if (!diagnostic.field.empty()) {
        text += diagnostic.field + ": ";
    }
    text += diagnostic.message;
    if (!diagnostic.remedy.empty()) {
        text += "\n  " + diagnostic.remedy;
    }
    return text;
}

void Diagnostics::error(std::string_view field, std::string message, std::string remedy) {
    m_all.push_back({Severity::Error, std::string(field), std::move(message), std::move(remedy)});
}

void Diagnostics::error(std::string_view field, const InputError& cause) {
    error(field, cause.what(), cause.remedy());
}

void Diagnostics::warning(std::string_view field, std::string message, std::string remedy) {
    m_all.push_back({Severity::Warning, std::string(field), std::move(message), std::move(remedy)});
}

void Diagnostics::note(std::string_view field, std::string message, std::string remedy) {
    m_all.push_back({Severity::Note, std::string(field), std::move(message), std::move(remedy)});
}

bool Diagnostics::hasErrors() const {
    return std::ranges::find(m_all, Severity::Error, &Diagnostic::severity) != m_all.end();
}

const Diagnostic& Diagnostics::firstError() const {
    const auto found = std::ranges::find(m_all, Severity::Error, &Diagnostic::severity);
    WEFT_CHECK(found != m_all.end());
    return *found;
}

bool Diagnostics::hasErrorIn(std::string_view field) const {
    return std::ranges::any_of(m_all, [field](const Diagnostic& diagnostic) {
        return diagnostic.severity == Severity::Error &&
               (isWithin(field, diagnostic.field) || isWithin(diagnostic.field, field));
    });
}

} // namespace weft
