#include "app/studio/sharding/sharding_editor.h"

#include "app/studio/diagrams/switched_card.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/sharding/flow_diagram.h"
#include "app/studio/sharding/policy_table.h"
#include "app/studio/window/prompts.h"
#include "app/studio/work/background_task.h"
#include "core/autoshard/layer_layouts.h"

#include <QBoxLayout>
#include <QPushButton>

namespace weft::studio {
namespace {

/// Solves off the UI thread, and applies the result unless the plan has changed meanwhile.
class AutomaticButton : public QPushButton {
public:
    explicit AutomaticButton(Workspace& workspace) : m_workspace(workspace) {
        setText(tr("Automatic"));
        setFixedHeight(26);
        setToolTip(tr("Choose each matmul's split for the least compute and traffic that fits"));
        connect(this, &QPushButton::clicked, this, &AutomaticButton::start);
    }

private:
    void start() {
        setEnabled(false);
        const Plan plan = m_workspace.document.plan();
        m_solving.compute(
            [plan, host = m_workspace.predictor.host()] { return shardAutomatically(plan, host); },
            [this, plan](const Study& found) { finish(plan, found); });
    }

    void finish(const Plan& plan, const Study& found) {
        setEnabled(true);
        PlanDocument& document = m_workspace.document;
        if (plan != document.plan()) {
            return;
        }
        if (found.prediction) {
            document.setPlan(withLayouts(plan, layoutsOf(found.job->plan.sharding)),
                             tr("Shard automatically"));
            return;
        }
        const Diagnostic& error = found.diagnostics.firstError();
        showFailure(window(), tr("No layouts could be chosen."),
                    capitalised(toQt(error.message + ".\n" + error.remedy)));
    }

    Workspace& m_workspace;
    BackgroundTask m_solving;
};

} // namespace

QWidget* makeShardingEditor(Workspace& workspace) {
    auto* card = new SwitchedCard(QObject::tr("Layouts"));
    card->addView(QObject::tr("Attention"), new FlowDiagram(workspace, BlockPart::Attention));
    card->addView(QObject::tr("Feed-forward"), new FlowDiagram(workspace, BlockPart::FeedForward));
    card->addView(QObject::tr("Vocabulary"), new FlowDiagram(workspace, BlockPart::Vocabulary));
    card->addView(QObject::tr("Policies"), new PolicyTable(workspace));
    card->finishHeader();
    card->describeViews(
        {QObject::tr("Who holds which part of the attention's weights and values."),
         QObject::tr("Who holds which part of the feed-forward's."),
         QObject::tr("How the embedding, the logits and the loss are cut."),
         QObject::tr("Step time, memory and traffic under each policy and ZeRO stage.")});
    card->header()->addWidget(new AutomaticButton(workspace));
    const PlanDocument& document = workspace.document;
    QObject::connect(&document, &PlanDocument::replaced, card, [card, &document] {
        card->showView(document.plan().model.family == Family::Mlp ? 1 : 0);
    });
    return card;
}

} // namespace weft::studio
