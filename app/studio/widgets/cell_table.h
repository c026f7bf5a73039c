#pragma once

#include <QAbstractTableModel>
#include <QTableView>

#include <optional>
#include <vector>

class QSortFilterProxyModel;

namespace weft::studio {

enum class Emphasis : std::uint8_t { None, Muted, Strong, Better, Alarming };

struct TableCell {
    QString text;
    std::optional<double> number; ///< What it sorts by, in place of its text.
    Emphasis emphasis = Emphasis::None;
};

struct TableColumn {
    QString title;
    bool isNumeric = false;
    bool stretches = false; ///< It shares what the others leave.

    bool operator==(const TableColumn&) const = default;
};

using TableRow = std::vector<TableCell>;

/// Rows of plain text.
class CellModel : public QAbstractTableModel {
public:
    static constexpr int kSortRole = Qt::UserRole;
    static constexpr int kEmphasisRole = Qt::UserRole + 1;

    using QAbstractTableModel::QAbstractTableModel;

    /// Rows of the same shape as before keep their selection.
    void setTable(std::vector<TableColumn> columns, std::vector<TableRow> rows);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<TableColumn> m_columns;
    std::vector<TableRow> m_rows;
};

/// Shows a model of its own in the theme's colours, or while that is empty, a placeholder.
class CellTable : public QTableView {
public:
    CellTable(const QString& name, bool isSortable);

    void setTable(const std::vector<TableColumn>& columns, std::vector<TableRow> rows);
    void setPlaceholder(const QString& text);

    // Rows are numbered as they were given, however they are sorted.
    /// In the order of their selection.
    std::vector<int> selectedRows() const;
    void selectGivenRow(int row, bool keepsOthers);

private:
    void paintEvent(QPaintEvent* event) override;

    CellModel* m_model;
    QSortFilterProxyModel* m_sorter;
    QString m_placeholder;
};

} // namespace weft::studio
