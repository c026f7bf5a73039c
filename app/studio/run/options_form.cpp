#include "app/studio/run/options_form.h"

#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"

#include <QBoxLayout>
#include <QSpinBox>

namespace weft::studio {
namespace {

QSpinBox* makeCountBox(const QString& name, int most) {
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setAccessibleName(name);
    box->setRange(0, most);
    box->setButtonSymbols(QAbstractSpinBox::NoButtons);
    return box;
}

} // namespace

OptionsForm::OptionsForm()
    : m_telemetry(new MenuBox(tr("Telemetry"))),
      m_debugChecks(new MenuBox(tr("Debug checks"))),
      m_restarts(makeCountBox(tr("Restarts"), RuntimeOptions::kMostRestarts)),
      m_hangSeconds(
          makeCountBox(tr("Hang timeout"), static_cast<int>(RuntimeOptions::kMostHangSeconds))) {
    for (const TelemetryLevel level : allValues<TelemetryLevel>()) {
        m_telemetry->addItem(toQt(nameOf(level)));
    }
    m_telemetry->setCurrentIndex(static_cast<int>(RuntimeOptions().telemetry));
    m_debugChecks->addItems({tr("off"), tr("on")});
    m_hangSeconds->setSuffix(tr(" s"));
    m_hangSeconds->setSpecialValueText(tr("as in the plan"));

    setLook(this, Look::Card);
    QBoxLayout* row = makeRow(this, {12, 8, 12, 10}, kPageGap);
    const auto add = [row](QWidget* editor, const QString& tip) {
        editor->setToolTip(plainToolTip(tip));
        QBoxLayout* column = makeColumn(nullptr, {}, 3);
        column->addWidget(makeLabel(editor->accessibleName(), TextStyle::Small, Look::Muted));
        column->addWidget(editor);
        row->addLayout(column, 1);
    };
    add(m_telemetry,
        tr("How often timelines are sent. Loss and memory are complete at any level."));
    add(m_debugChecks,
        tr("Checksum every transfer, and compare replicas' weights after every step."));
    add(m_restarts, tr("How often to go on from the last checkpoint if a rank dies or hangs."));
    add(m_hangSeconds, tr("The time without progress that counts as a hang. At 0 it is "
                          "cluster.timeout_seconds."));
    // A spin box also signals on Return, which must start the run and not check it again.
    const auto tell = [this, told = std::make_shared<RuntimeOptions>()] {
        if (std::exchange(*told, options()) != options()) {
            Q_EMIT changed();
        }
    };
    for (const QComboBox* box : {m_telemetry, m_debugChecks}) {
        connect(box, &QComboBox::currentIndexChanged, this, tell);
    }
    for (const QSpinBox* box : {m_restarts, m_hangSeconds}) {
        connect(box, &QSpinBox::valueChanged, this, tell);
    }
}

RuntimeOptions OptionsForm::options() const {
    RuntimeOptions options{.telemetry = static_cast<TelemetryLevel>(m_telemetry->currentIndex()),
                           .debugChecks = m_debugChecks->currentIndex() == 1,
                           .restarts = m_restarts->value()};
    if (m_hangSeconds->value() > 0) {
        options.hangSeconds = m_hangSeconds->value();
    }
    return options;
}

} // namespace weft::studio
