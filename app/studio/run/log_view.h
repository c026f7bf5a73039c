#pragma once

#include <QPlainTextEdit>

namespace weft::studio {

/// The latest lines of a log. It stays at the end, unless the user has scrolled away from there.
class LogView : public QPlainTextEdit {
public:
    LogView();

    void appendLines(const QStringList& lines);

private:
    int m_lastMaximum = 0;
};

} // namespace weft::studio
