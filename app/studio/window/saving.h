#pragma once

#include <filesystem>
#include <string>

class QWidget;

namespace weft::studio {

class PlanDocument;

/// A name for files and folders made from the plan: "tiny-gpt-on-two-stages".
std::string stemOf(const PlanDocument& document);
/// Where the plan's runs go: beside it, or among the user's data while it has no file.
std::filesystem::path runsFolderOf(const PlanDocument& document);

/// `wanted`, or the folder among the user's data if that cannot be written, as an installed one.
std::filesystem::path writableRunsFolder(const std::filesystem::path& wanted);

/// Until a long text that was just typed has been read. False if the user gives up.
bool awaitTyping(QWidget* parent, const PlanDocument& document);

// These two ask what they must, and return whether the file is being written.

bool save(QWidget* parent, PlanDocument& document);
bool saveAs(QWidget* parent, PlanDocument& document);

/// Waits for any save to end, and returns whether it is safe to go on.
bool offerToSave(QWidget* parent, PlanDocument& document);

} // namespace weft::studio
