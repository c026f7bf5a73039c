#include "app/studio/source/code_view.h"

#include "app/studio/look/icons.h"
#include "app/studio/look/style_sheet.h"
#include "app/studio/look/text.h"
#include "app/studio/source/json_highlighter.h"
#include "app/studio/widgets/picture.h"
#include "core/base/units.h"

#include <QKeyEvent>
#include <QMenu>
#include <QMimeData>
#include <QStringTokenizer>
#include <QTextBlock>

#include <algorithm>

namespace weft::studio {
namespace {

constexpr int kLineNumberWidth = 40;

QString indentOf(const QString& line) {
    const auto first = std::ranges::find_if_not(line, [](QChar each) { return each.isSpace(); });
    return line.first(first - line.begin());
}

} // namespace

class CodeView::Gutter : public Picture {
public:
    explicit Gutter(CodeView& view) : m_view(view) { setParent(&view); }

private:
    void paint(QPainter& painter) override {
        const double lineHeight = m_view.fontMetrics().height();
        for (QTextBlock block = m_view.firstVisibleBlock(); block.isValid(); block = block.next()) {
            const double top =
                m_view.blockBoundingGeometry(block).top() + m_view.contentOffset().y();
            if (top + lineHeight > height()) {
                break;
            }
            const int line = block.blockNumber() + 1;
            QRectF row(0, top, width() - 3, lineHeight);
            const auto mark = m_view.m_marks.find(line);
            if (mark != m_view.m_marks.end()) {
                drawGlyph(painter, glyphOf(mark->second.severity), takeLeft(row, 12),
                          colorOf(mark->second.severity));
            }
            const QColor ink = line == m_view.currentLine() ? theme().ink : theme().faintInk;
            drawLine(painter, row, QString::number(line), {TextStyle::Code, ink, Qt::AlignRight});
        }
    }

    QString toolTipAt(const QPointF& position) const override {
        const int line = m_view.cursorForPosition(position.toPoint()).blockNumber() + 1;
        const auto mark = m_view.m_marks.find(line);
        return mark != m_view.m_marks.end() ? mark->second.text : QString();
    }

    CodeView& m_view;
};

CodeView::CodeView() : m_gutter(new Gutter(*this)), m_highlighter(new JsonHighlighter(document())) {
    setLook(this, Look::Frameless);
    setFont(fontOf(TextStyle::Code));
    setUndoRedoEnabled(false);
    setTabChangesFocus(true);
    setAcceptDrops(false);
    setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    setViewportMargins(kLineNumberWidth - 8, 0, 0, 0);
    connect(this, &QPlainTextEdit::updateRequest, m_gutter, qOverload<>(&QWidget::update));
}

QString CodeView::excessOf(const QString& text) {
    constexpr qsizetype kMostLetters = 1'000'000;
    // Every key lays out its whole line again.
    constexpr qsizetype kMostLettersInLine = 50'000;
    if (text.size() > kMostLetters) {
        return tr("more than %1 characters").arg(toQt(formatCount(kMostLetters)));
    }
    for (const QStringView line : qTokenize(text, u'\n')) {
        if (line.size() > kMostLettersInLine) {
            return tr("a line of more than %1 characters")
                .arg(toQt(formatCount(kMostLettersInLine)));
        }
    }
    return {};
}

QString CodeView::code() const {
    return document()->toRawText().replace(QChar::ParagraphSeparator, '\n');
}

void CodeView::setCode(const QString& wanted) {
    const QString shown = code();
    if (shown == wanted) {
        return;
    }
    const qsizetype head = std::ranges::mismatch(shown, wanted).in1 - shown.begin();
    const qsizetype tail =
        std::mismatch(shown.rbegin(), shown.rend() - head, wanted.rbegin(), wanted.rend() - head)
            .first -
        shown.rbegin();
    QTextCursor cursor(document());
    cursor.setPosition(static_cast<int>(head));
    cursor.setPosition(static_cast<int>(shown.size() - tail), QTextCursor::KeepAnchor);
    cursor.insertText(wanted.sliced(head, wanted.size() - head - tail));
    setTextCursor(cursor);
    ensureCursorVisible();
}

void CodeView::setMarks(Marks marks) {
    m_marks = std::move(marks);
    shadeMarkedLines();
    m_gutter->update();
}

void CodeView::goToLine(int line) {
    const QTextBlock block = document()->findBlockByNumber(std::clamp(line, 1, blockCount()) - 1);
    QTextCursor cursor(block);
    cursor.setPosition(block.position() + static_cast<int>(indentOf(block.text()).size()));
    setTextCursor(cursor);
    centerCursor();
}

bool CodeView::event(QEvent* event) {
    if (event->type() == QEvent::ShortcutOverride) {
        // Undo is the plan's.
        const auto* key = static_cast<QKeyEvent*>(event);
        if (key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo)) {
            return false;
        }
    }
    return QPlainTextEdit::event(event);
}

void CodeView::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        m_highlighter->rehighlight();
        shadeMarkedLines();
    }
}

void CodeView::keyPressEvent(QKeyEvent* event) {
    if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) {
        QPlainTextEdit::keyPressEvent(event);
        return;
    }
    const QTextCursor cursor = textCursor();
    const QString before = cursor.block().text().first(cursor.positionInBlock());
    insertPlainText('\n' + indentOf(before) + (before.endsWith('{') ? "  " : ""));
    ensureCursorVisible();
}

void CodeView::insertFromMimeData(const QMimeData* source) {
    const QTextCursor cursor = textCursor();
    const QString result = code().replace(
        cursor.selectionStart(), cursor.selectionEnd() - cursor.selectionStart(), source->text());
    if (const QString excess = excessOf(result); !excess.isEmpty()) {
        Q_EMIT pasteRefused(tr("Nothing was pasted: the text would have %1.\nCheck that it is the "
                               "right one, or open it as a file.")
                                .arg(excess));
        return;
    }
    QPlainTextEdit::insertFromMimeData(source);
}

void CodeView::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    m_gutter->setGeometry(viewport()->x() - kLineNumberWidth, viewport()->y(), kLineNumberWidth,
                          viewport()->height());
}

void CodeView::contextMenuEvent(QContextMenuEvent* event) {
    const std::unique_ptr<QMenu> menu(createStandardContextMenu());
    for (const char* name : {"edit-undo", "edit-redo"}) {
        delete menu->findChild<QAction*>(name);
    }
    menu->exec(event->globalPos());
}

void CodeView::shadeMarkedLines() {
    QList<QTextEdit::ExtraSelection> shades;
    for (const auto& [line, mark] : m_marks) {
        QTextEdit::ExtraSelection& shade = shades.emplace_back();
        shade.cursor = QTextCursor(document()->findBlockByNumber(std::min(line, blockCount()) - 1));
        shade.format.setBackground(tint(colorOf(mark.severity), 0.12));
        shade.format.setProperty(QTextFormat::FullWidthSelection, true);
    }
    setExtraSelections(shades);
}

} // namespace weft::studio
