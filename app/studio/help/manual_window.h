#pragma once

class QString;
class QWidget;

namespace weft::studio {

/// Brings up `owner`'s one window on the manual, at a link such as "studio.md#shortcuts".
void showManual(QWidget* owner, const QString& link);

} // namespace weft::studio
