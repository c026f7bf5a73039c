#include "app/studio/timeline/totals_panel.h"

#include "app/studio/look/text.h"
#include "app/studio/timeline/span_text.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/controls.h"
#include "core/base/units.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QScrollBar>
#include <QStandardItemModel>
#include <QToolButton>
#include <QTreeView>

namespace weft::studio {
namespace {

constexpr int kLeastPanelWidth = 180;
constexpr int kMostPanelWidth = 360;
constexpr std::size_t kMostListedNames = 200;
constexpr int kSearchedTextRole = Qt::UserRole;

using Columns = std::vector<TotalsPanel::Column>;
using TotalsByName = std::map<QString, SpanTotal>;

/// `totalIn` picks the line's total out of a column's.
template <class TotalIn>
QList<QStandardItem*> makeLine(const QString& name, const Columns& columns,
                               const TotalIn& totalIn) {
    QList line{new QStandardItem(name)};
    line.front()->setToolTip(plainToolTip(name));
    for (const auto& [provenance, totals] : columns) {
        const SpanTotal total = totalIn(totals);
        auto* cell = new QStandardItem("–");
        line << cell;
        cell->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
        if (totals.recordedSeconds <= 0) {
            continue;
        }
        cell->setText(toQt(formatSeconds(total.seconds)));
        const QString share = toQt(formatPercent(total.seconds / totals.recordedSeconds));
        cell->setToolTip(total.count > 0 ? share + ", " + toQt(counted(total.count, "span"))
                                         : share);
        if (provenance == Provenance::Simulated) {
            QFont slanted = fontOf(TextStyle::Small);
            slanted.setItalic(true);
            cell->setFont(slanted);
        }
    }
    return line;
}

QStandardItem* makeGroup(const QString& title, const Columns& columns,
                         TotalsByName RangeTotals::* part) {
    std::map<QString, double> longest;
    for (const TotalsPanel::Column& column : columns) {
        for (const auto& [name, total] : column.totals.*part) {
            longest[name] = std::max(longest[name], total.seconds);
        }
    }
    std::vector<std::pair<QString, double>> names(longest.begin(), longest.end());
    std::ranges::stable_sort(names, std::greater(), [](const auto& each) { return each.second; });
    const bool isCut = names.size() > kMostListedNames;
    auto* group = new QStandardItem(
        isCut ? QObject::tr("%1, the longest %2").arg(title).arg(kMostListedNames) : title);
    group->setFont(fontOf(TextStyle::SmallStrong));
    names.resize(std::min(names.size(), kMostListedNames));
    for (const auto& entry : names) {
        const QList<QStandardItem*> line =
            makeLine(entry.first, columns, [&](const RangeTotals& totals) {
                const auto found = (totals.*part).find(entry.first);
                return found != (totals.*part).end() ? found->second : SpanTotal{};
            });
        line.front()->setData(entry.first, kSearchedTextRole);
        group->appendRow(line);
    }
    return group;
}

} // namespace

TotalsPanel::TotalsPanel(TimelineView& view)
    : m_view(view),
      m_title(new ElidedLabel(TextStyle::SmallStrong, Look::Plain)),
      m_lines(new QStandardItemModel(this)),
      m_table(new QTreeView) {
    setMinimumWidth(kLeastPanelWidth);
    setMaximumWidth(kMostPanelWidth);
    hide();
    describeControl(m_table, tr("Range totals"),
                    tr("The selected rank's time in the marked range. What overlaps counts once. "
                       "Press Enter on a line to find its spans."));
    m_table->setModel(m_lines);
    m_table->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_table->setFont(fontOf(TextStyle::Small));
    m_table->header()->setFont(fontOf(TextStyle::Small));
    m_table->header()->setStretchLastSection(false);
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setIndentation(12);
    m_table->setUniformRowHeights(true);
    QToolButton* close = makeIconButton(Glyph::Close, tr("Forget the range (Esc)"));

    QBoxLayout* heading = makeRow(nullptr, {4, 0, 0, 0}, 4);
    heading->addWidget(m_title, 1);
    heading->addWidget(close);
    QBoxLayout* column = makeColumn(this, {4, 0, 5, 0}, 0);
    column->addLayout(heading);
    column->addWidget(m_table, 1);

    connect(close, &QToolButton::clicked, this, [this] { m_view.markRange(std::nullopt); });
    connect(m_table, &QTreeView::activated, this, [this](const QModelIndex& cell) {
        m_view.search(cell.siblingAtColumn(0).data(kSearchedTextRole).toString());
    });
    connect(&view, &TimelineView::changed, this, &TotalsPanel::refresh);
    connect(&view, &TimelineView::sectionsChanged, this, [this] {
        m_asked.reset();
        refresh();
    });
}

void TotalsPanel::refresh() {
    const TimelineContent& content = m_view.scene().content();
    const std::optional<TimeRange>& range = m_view.marks().range;
    if (!range || content.isEmpty()) {
        if (std::exchange(m_asked, std::nullopt) || !isHidden()) {
            m_work.cancel();
            m_lines->clear();
            hide();
        }
        return;
    }
    Question question{*range, {}, content.stepInViewIndex()};
    for (int section = 0; section < content.sectionCount(); ++section) {
        if (const std::optional<RowId> row = m_view.scene().selectedIn(section)) {
            question.rows.push_back(*row);
        }
    }
    if (std::exchange(m_asked, question) == question) {
        return;
    }
    const QString title =
        tr("%1 of %2")
            .arg(toQt(formatSeconds(range->seconds())), labelOfRow(content, question.rows.back()));
    m_work.compute(
        [content, question] {
            Columns columns;
            for (const RowId row : question.rows) {
                columns.push_back({content.sections()[row.section].provenance,
                                   totalsOf(content, row, question.range)});
            }
            return columns;
        },
        [this, title](const Columns& columns) {
            m_title->setText(title);
            present(columns);
        });
    show();
}

void TotalsPanel::present(const Columns& columns) {
    QStringList headings{QString()};
    for (const Column& column : columns) {
        headings << (column.provenance == Provenance::Simulated ? tr("simulated") : tr("measured"));
    }
    const int scrolled = m_table->verticalScrollBar()->value();
    m_lines->clear();
    m_lines->setHorizontalHeaderLabels(headings);
    m_table->header()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_table->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    const auto addLine = [&](const QString& name, SpanTotal (*totalIn)(const RangeTotals&)) {
        m_lines->appendRow(makeLine(name, columns, totalIn));
    };
    addLine(tr("With a timeline"),
            [](const RangeTotals& all) { return SpanTotal{all.recordedSeconds}; });
    addLine(tr("Busy on any stream"), [](const RangeTotals& all) { return all.busy; });
    addLine(tr("Computing"), [](const RangeTotals& all) { return all.computing; });
    addLine(tr("Not computing"), [](const RangeTotals& all) {
        return SpanTotal{std::max(all.recordedSeconds - all.computing.seconds, 0.0)};
    });
    m_lines->appendRow(makeGroup(tr("By activity"), columns, &RangeTotals::byActivity));
    m_lines->appendRow(makeGroup(tr("By name"), columns, &RangeTotals::byName));
    m_table->expandAll();
    m_table->doItemsLayout();
    m_table->verticalScrollBar()->setValue(scrolled);
}

} // namespace weft::studio
