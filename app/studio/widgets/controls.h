#pragma once

#include "app/studio/look/icons.h"
#include "app/studio/look/style_sheet.h"

#include <QFrame>
#include <QLabel>

class QBoxLayout;
class QButtonGroup;
class QToolButton;

namespace weft::studio {

inline constexpr int kPageGap = 8;
inline constexpr int kSidebarWidth = 344;
inline constexpr int kProgressSteps = 1000;

/// Never takes its text for markup.
QLabel* makeLabel(const QString& text, TextStyle style = TextStyle::Body, Look look = Look::Plain);
QLabel* makeParagraph(const QString& text, TextStyle style, Look look = Look::Plain);

QToolButton* makeIconButton(Glyph glyph, const QString& description);
/// One that stays down.
QToolButton* makeToggleButton(Glyph glyph, const QString& description);

/// Names a control for screen readers, and gives it a plain-text tooltip.
void describeControl(QWidget* control, const QString& name, const QString& tip);

/// Adds a row of buttons to `row`, of which one is checked. Their ids are their positions.
QButtonGroup* addChoices(QBoxLayout* row, const QStringList& labels, Look look);
/// Gives each of those a tooltip, in their order.
void describeChoices(const QButtonGroup* choices, const QStringList& tips);

QBoxLayout* makeRow(QWidget* owner, const QMargins& margins, int spacing);
QBoxLayout* makeColumn(QWidget* owner, const QMargins& margins, int spacing);
/// A column of cards.
QBoxLayout* makePage(QWidget* owner);
/// One widget over another, with a gap that can be dragged. They start in the given proportion.
QWidget* makeSplit(QWidget* upper, int upperShare, QWidget* lower, int lowerShare);

/// A plain label that takes the width it is given, and ends in an ellipsis if that is too little.
class ElidedLabel : public QLabel {
public:
    ElidedLabel(TextStyle style, Look look);

    QSize minimumSizeHint() const override;

protected:
    /// Without a tooltip of its own, it offers the text that it has cut.
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

/// A titled panel.
class Card : public QFrame {
public:
    Card(const QString& title, QWidget* body);

    /// Holds the title; add what goes after it.
    QBoxLayout* header() const { return m_header; }

private:
    QBoxLayout* m_header;
};

/// A message across a page. Hidden while it has none.
class Banner : public QFrame {
public:
    Banner();

    void setMessage(Severity severity, const QString& text);
    void addButton(QWidget* button);
    QString message() const { return m_text->text(); }

private:
    QLabel* m_text;
    Severity m_severity{};

    void paintEvent(QPaintEvent* event) override;
};

} // namespace weft::studio
