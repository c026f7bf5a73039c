#include "app/studio/sharding/policy_table.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "core/autoshard/layer_layouts.h"
#include "core/base/units.h"

#include <QPainter>

namespace weft::studio {
namespace {

constexpr double kMostPolicyHeight = 30;
constexpr double kFigureWidth = 78;

void drawFigures(QPainter& painter, QRectF& row, const QStringList& texts,
                 const std::array<QColor, 3>& colors) {
    for (int column = 2; column >= 0; --column) {
        drawLine(painter, takeRight(row, kFigureWidth), texts[column],
                 {TextStyle::Small, colors[column], Qt::AlignRight});
    }
}

} // namespace

PolicyTable::PolicyTable(Workspace& workspace)
    : Diagram(workspace), m_runner(workspace.predictor.host()) {
    connect(&workspace.document, &PlanDocument::changed, this, &PolicyTable::refresh);
    connect(&m_runner, &TrialRunner::changed, this, qOverload<>(&QWidget::update));
}

QPointF PolicyTable::rowOf(const QString& title) const {
    for (const Section& section : m_sections) {
        if (const auto found = std::ranges::find(section.policies, title, &Policy::title);
            found != section.policies.end()) {
            return found->row.center();
        }
    }
    return {};
}

std::vector<PolicyTable::Section> PolicyTable::sectionsFor(const Plan& plan) {
    const auto variant = [](Plan base, const auto& change) {
        change(base.sharding);
        return base;
    };
    const Plan megatron = variant(withLayouts(plan, kMegatronLayouts), [](ShardingPlan& sharding) {
        sharding.vocabulary = ShardingPolicy::Megatron;
        sharding.tensorOverlap = false;
    });
    const Plan sequence =
        variant(megatron, [](ShardingPlan& sharding) { sharding.sequenceParallel = true; });
    Section tensor{tr("Over tp"),
                   Axis::Tensor,
                   {{tr("Megatron"), megatron},
                    {tr("with sequence parallelism"), sequence},
                    {tr("with that and tp_overlap"), variant(sequence, [](ShardingPlan& sharding) {
                         sharding.tensorOverlap = true;
                     })}}};
    for (const auto& [title, policy] :
         {std::pair{tr("attention replicated"), &ShardingPlan::attention},
          {tr("feed-forward replicated"), &ShardingPlan::feedForward},
          {tr("vocabulary replicated"), &ShardingPlan::vocabulary}}) {
        if (plan.model.family != Family::Mlp || policy == &ShardingPlan::feedForward) {
            tensor.policies.push_back({title, megatron});
            tensor.policies.back().plan.sharding.*policy = ShardingPolicy::Replicated;
        }
    }
    Section data{tr("Over the replicas"), Axis::Data, {}};
    for (const auto& [title, zero, isHybrid] : {std::tuple{tr("no ZeRO"), 0, false},
                                                {tr("ZeRO-1: optimiser"), 1, false},
                                                {tr("ZeRO-2: and gradients"), 2, false},
                                                {tr("ZeRO-3: and weights"), 3, false},
                                                {tr("ZeRO-3 within a node"), 3, true}}) {
        data.policies.push_back({title, plan});
        data.policies.back().plan.sharding.zero = zero;
        data.policies.back().plan.sharding.hybrid = isHybrid;
    }
    return {tensor, data};
}

void PolicyTable::refresh() {
    std::vector<Plan> plans;
    if (isVisible()) {
        m_sections = sectionsFor(workspace().document.plan());
        for (const Section& section : m_sections) {
            std::ranges::transform(section.policies, std::back_inserter(plans), &Policy::plan);
        }
    }
    m_runner.request(std::move(plans));
}

void PolicyTable::showEvent(QShowEvent*) {
    refresh();
}

QString PolicyTable::summaryOf(const Analysis& /*analysis*/) const {
    return tr("Simulated, for the worst rank. Click one to apply it.");
}

void PolicyTable::draw(QPainter& painter, QRectF box, const Analysis& /*analysis*/) {
    const double rowHeight = std::min(std::floor(box.height() / 7), kMostPolicyHeight);
    for (int index = 0; index < std::ssize(m_sections); ++index) {
        Section& section = m_sections[index];
        QRectF column = columnOf(box, index, static_cast<int>(m_sections.size()), 24);
        QRectF heading = takeTop(column, rowHeight).adjusted(8, 0, -8, 0);
        const QColor muted = theme().mutedInk;
        drawFigures(painter, heading, {tr("step"), tr("memory"), tr("sent a step")},
                    {muted, muted, muted});
        drawLine(painter, heading, section.title, {TextStyle::SmallStrong, theme().ink});
        painter.fillRect(QRectF(column.left(), column.top() - 1, column.width(), 1),
                         theme().border);
        for (Policy& policy : section.policies) {
            policy.row = takeTop(column, rowHeight);
            drawRow(painter, policy, section.axis);
        }
    }
}

void PolicyTable::drawRow(QPainter& painter, const Policy& policy, Axis axis) {
    PlanDocument& document = workspace().document;
    const bool isCurrent = policy.plan.sharding == document.plan().sharding;
    if (isCurrent) {
        drawRounded(painter, policy.row.adjusted(0, 1, 0, -1), 4, tint(theme().accent, 0.12));
    }
    QRectF row = policy.row.adjusted(8, 0, -8, 0);
    const Trial* trial = m_runner.trialOf(policy.plan);
    if (trial != nullptr && trial->obstacle) {
        drawLine(painter, takeRight(row, 3 * kFigureWidth), toQt(trial->obstacle->message),
                 {TextStyle::Small, theme().faintInk, Qt::AlignRight});
        annotate(policy.row, toQt(trial->obstacle->message + '\n' + trial->obstacle->remedy));
    } else if (trial != nullptr) {
        const auto sent = static_cast<std::int64_t>(trial->sentBytes[axis]);
        drawFigures(painter, row,
                    {toQt(formatSeconds(trial->stepSeconds)), toQt(formatBytes(trial->peakBytes)),
                     sent > 0 ? toQt(formatBytes(sent)) : "–"},
                    {theme().ink, trial->fits() ? theme().ink : theme().error, theme().ink});
        annotate(
            policy.row,
            trial->fits()
                ? tr("Click to apply.")
                : tr("It exceeds the device's %1.").arg(toQt(formatBytes(trial->capacityBytes))),
            [&document, policy] { document.setPlan(policy.plan, tr("Choose a sharding policy")); });
    }
    drawLine(painter, row, policy.title,
             {isCurrent ? TextStyle::SmallStrong : TextStyle::Small,
              isCurrent ? theme().accent : theme().ink});
}

} // namespace weft::studio
