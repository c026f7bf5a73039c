#pragma once

#include "core/base/diagnostic.h"

#include <QPlainTextEdit>

#include <map>

namespace weft::studio {

class JsonHighlighter;

/// An editor for JSON, with numbered lines that can be marked. It keeps no history of its own.
class CodeView : public QPlainTextEdit {
    Q_OBJECT

public:
    struct Mark {
        Severity severity = Severity::Error;
        QString text;
    };
    /// By line, from 1.
    using Marks = std::map<int, Mark>;

    CodeView();

    /// What makes a text too much to lay out without freezing the window; empty if nothing does.
    static QString excessOf(const QString& text);

    /// Exactly as typed, which `toPlainText` is not.
    QString code() const;
    /// Replaces only the part that differs, and scrolls to it.
    void setCode(const QString& wanted);

    const Marks& marks() const { return m_marks; }
    void setMarks(Marks marks);
    int currentLine() const { return textCursor().blockNumber() + 1; }
    void goToLine(int line);

Q_SIGNALS:
    void pasteRefused(const QString& reason);

private:
    class Gutter;

    bool event(QEvent* event) override;
    void changeEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void insertFromMimeData(const QMimeData* source) override;
    void resizeEvent(QResizeEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void shadeMarkedLines();

    Gutter* m_gutter;
    JsonHighlighter* m_highlighter;
    Marks m_marks;
};

} // namespace weft::studio
