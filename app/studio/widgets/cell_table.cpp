#include "app/studio/widgets/cell_table.h"

#include "app/studio/look/icons.h"
#include "app/studio/look/painting.h"
#include "app/studio/look/style_sheet.h"
#include "app/studio/look/text.h"

#include <QHeaderView>
#include <QPainter>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>

namespace weft::studio {
namespace {

constexpr int kTableRowHeight = 23;
constexpr int kCellPadding = 7;
constexpr int kSortArrowWidth = 12;
constexpr int kWidestCell = 230;

Qt::Alignment alignmentIn(const QVariant& stored) {
    return Qt::Alignment(stored.toInt()) & Qt::AlignHorizontal_Mask;
}

TextPen penFor(const QModelIndex& index) {
    const auto emphasis = static_cast<Emphasis>(index.data(CellModel::kEmphasisRole).toInt());
    const std::array colors{theme().ink, theme().mutedInk, theme().ink, theme().accent,
                            theme().error};
    const bool isStrong = emphasis == Emphasis::Strong || emphasis == Emphasis::Better;
    return {isStrong ? TextStyle::SmallStrong : TextStyle::Small,
            colors[static_cast<std::size_t>(emphasis)],
            alignmentIn(index.data(Qt::TextAlignmentRole))};
}

class CellPainter : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        if (option.state.testFlag(QStyle::State_Selected)) {
            painter->fillRect(option.rect, tint(theme().accent, 0.16));
        }
        if (option.state.testFlag(QStyle::State_HasFocus)) {
            painter->fillRect(option.rect.adjusted(0, option.rect.height() - 1, 0, 0),
                              theme().accent);
        }
        drawLine(*painter, option.rect.adjusted(kCellPadding, 0, -kCellPadding, 0),
                 index.data().toString(), penFor(index));
    }

    QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex& index) const override {
        const double width = textWidth(index.data().toString(), penFor(index).style);
        return {std::min(kWidestCell, static_cast<int>(width) + 2 * kCellPadding + 2),
                kTableRowHeight};
    }
};

class CellHeader : public QHeaderView {
public:
    CellHeader() : QHeaderView(Qt::Horizontal) {}

private:
    QString titleOf(int section) const {
        return model()->headerData(section, Qt::Horizontal).toString();
    }

    void paintSection(QPainter* painter, const QRect& rect, int section) const override {
        painter->fillRect(rect, theme().surface);
        painter->fillRect(QRect(rect.left(), rect.bottom(), rect.width(), 1), theme().border);
        const Qt::Alignment alignment =
            alignmentIn(model()->headerData(section, Qt::Horizontal, Qt::TextAlignmentRole));
        const QRectF box = rect.adjusted(kCellPadding, 0, -kCellPadding, 0);
        drawLine(*painter, box, titleOf(section),
                 {TextStyle::SmallStrong, theme().mutedInk, alignment});
        if (isSortIndicatorShown() && sortIndicatorSection() == section) {
            const double width = textWidth(titleOf(section), TextStyle::SmallStrong) + 2;
            const double left = alignment == Qt::AlignRight ? box.right() - width - kSortArrowWidth
                                                            : box.left() + width;
            drawGlyph(*painter,
                      sortIndicatorOrder() == Qt::AscendingOrder ? Glyph::ChevronUp
                                                                 : Glyph::ChevronDown,
                      QRectF(left, box.top(), kSortArrowWidth, box.height()), theme().accent);
        }
    }

    QSize sectionSizeFromContents(int section) const override {
        const double width = textWidth(titleOf(section), TextStyle::SmallStrong);
        return {static_cast<int>(width) + kCellPadding + kSortArrowWidth + 4, kTableRowHeight};
    }
};

} // namespace

void CellModel::setTable(std::vector<TableColumn> columns, std::vector<TableRow> rows) {
    if (columns == m_columns && rows.size() == m_rows.size() && !rows.empty()) {
        m_rows = std::move(rows);
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
        return;
    }
    beginResetModel();
    m_columns = std::move(columns);
    m_rows = std::move(rows);
    endResetModel();
}

int CellModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int CellModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_columns.size());
}

QVariant CellModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || index.column() >= std::ssize(m_rows[index.row()])) {
        return {};
    }
    const TableCell& cell = m_rows[index.row()][index.column()];
    switch (role) {
    case Qt::DisplayRole:
        return cell.text;
    case Qt::ToolTipRole:
        return cell.number || cell.text.isEmpty() ? QVariant() : plainToolTip(cell.text);
    case Qt::TextAlignmentRole:
        return headerData(index.column(), Qt::Horizontal, role);
    case kSortRole:
        return cell.number ? QVariant(*cell.number) : QVariant(cell.text);
    case kEmphasisRole:
        return static_cast<int>(cell.emphasis);
    default:
        return {};
    }
}

QVariant CellModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) {
        return {};
    }
    if (role == Qt::TextAlignmentRole) {
        return static_cast<int>(m_columns[section].isNumeric ? Qt::AlignRight : Qt::AlignLeft);
    }
    return role == Qt::DisplayRole ? m_columns[section].title : QVariant();
}

CellTable::CellTable(const QString& name, bool isSortable)
    : m_model(new CellModel(this)), m_sorter(new QSortFilterProxyModel(this)) {
    setObjectName(name);
    setAccessibleName(capitalised(QString(name).replace('.', ' ')));
    m_sorter->setSourceModel(m_model);
    m_sorter->setSortRole(CellModel::kSortRole);
    setHorizontalHeader(new CellHeader);
    setModel(m_sorter);
    setItemDelegate(new CellPainter(this));
    setLook(this, Look::Frameless);
    setLook(horizontalHeader(), Look::Frameless);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setSelectionBehavior(SelectRows);
    setSelectionMode(NoSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(kTableRowHeight);
    verticalHeader()->setDefaultSectionSize(kTableRowHeight);
    horizontalHeader()->setMinimumSectionSize(2 * kCellPadding);
    horizontalHeader()->setSectionsClickable(isSortable);
    horizontalHeader()->setSortIndicator(isSortable ? 0 : -1, Qt::AscendingOrder);
    setSortingEnabled(isSortable);
}

void CellTable::setTable(const std::vector<TableColumn>& columns, std::vector<TableRow> rows) {
    horizontalHeader()->setVisible(!rows.empty());
    m_model->setTable(columns, std::move(rows));
    for (int column = 0; column < std::ssize(columns); ++column) {
        horizontalHeader()->setSectionResizeMode(
            column, columns[column].stretches ? QHeaderView::Stretch : QHeaderView::Interactive);
        if (!columns[column].stretches) {
            resizeColumnToContents(column);
        }
    }
}

void CellTable::setPlaceholder(const QString& text) {
    m_placeholder = text;
    viewport()->update();
}

std::vector<int> CellTable::selectedRows() const {
    std::vector<int> rows;
    for (const QModelIndex& index : selectionModel()->selectedRows()) {
        rows.push_back(m_sorter->mapToSource(index).row());
    }
    return rows;
}

void CellTable::selectGivenRow(int row, bool keepsOthers) {
    using Command = QItemSelectionModel;
    selectionModel()->setCurrentIndex(
        m_sorter->mapFromSource(m_model->index(row, 0)),
        Command::Rows | (keepsOthers ? Command::Toggle : Command::ClearAndSelect));
}

void CellTable::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (m_model->rowCount() == 0) {
        QPainter painter(viewport());
        drawPlaceholder(painter, viewport()->rect(), m_placeholder);
    }
}

} // namespace weft::studio
