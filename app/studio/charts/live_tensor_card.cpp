#include "app/studio/charts/live_tensor_card.h"

#include "app/studio/look/text.h"
#include "app/studio/widgets/cell_table.h"
#include "core/analysis/live_tensors.h"
#include "core/base/units.h"

#include <QBoxLayout>
#include <QToolButton>

#include <set>

namespace weft::studio {
namespace {

QString summaryOfLive(const analysis::LiveMemory& live, double seconds) {
    constexpr qsizetype kMostListed = 12;
    std::set<int> microbatches;
    for (const analysis::LiveMicrobatch& held : live.microbatches) {
        microbatches.insert(held.microbatch);
    }
    QStringList numbers;
    for (const int microbatch : microbatches) {
        numbers << QString::number(microbatch);
    }
    if (numbers.size() > kMostListed) {
        numbers = numbers.first(kMostListed) << "…";
    }
    const QString summary =
        QObject::tr("%1 at %2, with %3 in flight")
            .arg(toQt(formatBytes(totalOf(live.bytes))), toQt(formatSeconds(seconds)),
                 toQt(counted(std::ssize(microbatches), "microbatch", "microbatches")));
    return summary + (numbers.isEmpty() ? "" : ": " + numbers.join(", "));
}

} // namespace

LiveTensorCard::LiveTensorCard(QWidget& displaced) : LiveTensorCard(displaced, new QWidget) {}

LiveTensorCard::LiveTensorCard(QWidget& displaced, QWidget* body)
    : Card(tr("Live tensors"), body),
      m_displaced(displaced),
      m_source(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_summary(makeParagraph({}, TextStyle::Small)),
      m_table(new CellTable("liveTensors", false)) {
    m_table->setAccessibleName(tr("Live tensors"));
    m_summary->setContentsMargins(11, 0, 11, 4);
    QBoxLayout* column = makeColumn(body, {}, 0);
    column->addWidget(m_summary);
    column->addWidget(m_table, 1);

    QToolButton* closer = makeIconButton(Glyph::Close, tr("Close the list of tensors"));
    connect(closer, &QToolButton::clicked, this, &LiveTensorCard::dismiss);
    header()->addWidget(m_source, 1);
    header()->addWidget(closer);
    hide();
}

void LiveTensorCard::present(const std::shared_ptr<const Program>& program,
                             const std::shared_ptr<const RankTimeline>& timeline, double seconds,
                             const QString& source) {
    const auto showRows = [this, source](const QString& summary, std::vector<TableRow> rows) {
        m_source->setText(source);
        m_summary->setText(summary);
        m_table->setTable({{tr("Tensor"), false, true}, {tr("Copies"), true}, {tr("Size"), true}},
                          std::move(rows));
        m_displaced.hide();
        show();
    };
    m_work.cancel();
    if (timeline->spans.size() != program->ofRank(timeline->rank).train.size()) {
        showRows(tr("The step is not of the program that its plan now compiles to. Run the plan "
                    "again."),
                 {});
        return;
    }
    m_work.compute([=] { return analysis::liveTensorsAt(*program, *timeline, seconds); },
                   [showRows, seconds](const analysis::LiveMemory& live) {
                       std::vector<TableRow> rows;
                       rows.reserve(live.tensors.size());
                       for (const analysis::LiveTensor& tensor : live.tensors) {
                           rows.push_back({{toQt(tensor.name)},
                                           {toQt(formatCount(tensor.copies))},
                                           {toQt(formatBytes(tensor.bytes))}});
                       }
                       showRows(summaryOfLive(live, seconds), std::move(rows));
                   });
}

void LiveTensorCard::dismiss() {
    m_work.cancel();
    hide();
    m_displaced.show();
}

} // namespace weft::studio
