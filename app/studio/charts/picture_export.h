#pragma once

#include <QString>

#include <filesystem>

class QAction;
class QWidget;

namespace weft::studio {

/// Saves what `picture` and its children show, without their buttons and scroll bars, over a line
/// that says where the figures come from. The suffix chooses the format: .png, at twice the size on
/// screen, or .svg, in vectors and text. Throws InputError for another, and std::system_error.
void exportPicture(QWidget& picture, const std::filesystem::path& file);

/// Offers "Export picture…" in the picture's context menu, and on Ctrl+Shift+E while it has the
/// focus. The card around it is saved too, for its title and key. `stem` is the name to propose
/// for the file. A picture that makes its own context menu adds the action to that.
QAction* offerExport(QWidget* picture, const QString& stem);

} // namespace weft::studio
