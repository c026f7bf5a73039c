#include "app/studio/inference/generate_dialog.h"

#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "core/base/units.h"
#include "runtime/launch/inference.h"

#include <QBoxLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSpinBox>

namespace weft::studio {
namespace {

template <class Box, class Number>
Box* makeNumberBox(const QString& name, Number least, Number most, Number value) {
    auto* box = new Box;
    box->setAccessibleName(name);
    box->setRange(least, most);
    box->setValue(value);
    box->setButtonSymbols(QAbstractSpinBox::NoButtons);
    return box;
}

QPlainTextEdit* makeTextArea(const QString& name) {
    auto* area = new QPlainTextEdit;
    setLook(area, Look::Frameless);
    area->setAccessibleName(name);
    area->setTabChangesFocus(true);
    return area;
}

QString textOf(const Diagnostics& diagnostics) {
    QStringList lines;
    for (const Diagnostic& each : diagnostics.all()) {
        const QString field = each.field.empty() ? "" : toQt(each.field) + ": ";
        lines << field + toQt(each.message) + '\n' + toQt(each.remedy);
    }
    return lines.join('\n');
}

QString accountOf(const Generated& generated, const OpenedModel& model) {
    const QString step =
        model.checkpoint ? QObject::tr("Step %1: ").arg(toQt(formatCount(model.checkpoint->step())))
                         : "";
    return step + toQt(summaryOf(generated, model.destination.venue));
}

} // namespace

GenerateDialog::GenerateDialog(QWidget* parent, std::filesystem::path source, Venue venue)
    : QDialog(parent),
      m_source(std::move(source)),
      m_venue(venue),
      m_prompt(makeTextArea(tr("Prompt"))),
      m_mostTokens(makeNumberBox<QSpinBox, int>(tr("Tokens"), 1, kMostNewTokens, kUsualNewTokens)),
      m_temperature(makeNumberBox<QDoubleSpinBox>(tr("Temperature"), 0.0, 10.0, 0.0)),
      m_topK(makeNumberBox<QSpinBox>(tr("Top-k"), 0, 1'000'000, 0)),
      m_topP(makeNumberBox<QDoubleSpinBox>(tr("Top-p"), 0.01, 1.0, 1.0)),
      m_seed(makeNumberBox<QSpinBox>(tr("Seed"), 0, 1'000'000'000, 1)),
      m_banner(new Banner),
      m_text(makeTextArea(tr("Continuation"))),
      m_status(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_generate(new QPushButton(tr("Generate"))),
      m_stop(new QPushButton(tr("Stop"))) {
    setWindowTitle(tr("Generate"));
    resize(820, 540);
    m_prompt->setPlaceholderText(tr("The text to go on from"));
    m_text->setReadOnly(true);
    m_status->setObjectName("status");
    QBoxLayout* column = makeColumn(this, {12, 12, 12, 12}, 10);
    column->addWidget(new Card(m_prompt->accessibleName(), m_prompt), 1);
    column->addLayout(makeSettings());
    column->addWidget(m_banner);
    column->addWidget(new Card(m_text->accessibleName(), m_text), 2);
    column->addLayout(makeButtons());
    setBusy(false);
    m_prompt->setFocus();
}

QLayout* GenerateDialog::makeSettings() {
    constexpr double kShareStep = 0.05;
    m_temperature->setSingleStep(kShareStep);
    m_topP->setSingleStep(kShareStep);
    m_topK->setSpecialValueText(tr("all"));
    m_temperature->setToolTip(tr("At 0 it takes the likeliest token each time."));
    QBoxLayout* row = makeRow(nullptr, {4, 0, 0, 0}, kPageGap);
    for (QWidget* box :
         std::initializer_list<QWidget*>{m_mostTokens, m_temperature, m_topK, m_topP, m_seed}) {
        row->addWidget(makeLabel(box->accessibleName(), TextStyle::Body, Look::Muted));
        row->addWidget(box, 1);
    }
    const auto offerSampling = [this](double temperature) {
        for (QWidget* box : std::initializer_list<QWidget*>{m_topK, m_topP, m_seed}) {
            box->setEnabled(temperature > 0);
        }
    };
    connect(m_temperature, &QDoubleSpinBox::valueChanged, this, offerSampling);
    offerSampling(m_temperature->value());
    return row;
}

QLayout* GenerateDialog::makeButtons() {
    auto* close = new QPushButton(tr("Close"));
    setLook(m_generate, Look::Primary);
    m_generate->setDefault(true);
    QBoxLayout* row = makeRow(nullptr, {4, 0, 0, 0}, kPageGap);
    row->addWidget(m_status, 1);
    row->addWidget(close);
    row->addWidget(m_stop);
    row->addWidget(m_generate);
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_stop, &QPushButton::clicked, this, &GenerateDialog::stop);
    connect(m_generate, &QPushButton::clicked, this, &GenerateDialog::start);
    return row;
}

void GenerateDialog::start() {
    const Sampling sampling{m_temperature->value(), m_topK->value(), m_topP->value(),
                            static_cast<std::uint64_t>(m_seed->value())};
    const GenerationRequest request{m_prompt->toPlainText().toStdString(), m_mostTokens->value(),
                                    sampling};
    m_stopRequest = {};
    const auto generate = [this, request, source = ModelSource{.path = m_source, .venue = m_venue},
                           stop = m_stopRequest.get_token()](const BackgroundTask::Line& line) {
        Diagnostics diagnostics;
        const std::optional<OpenedModel> model = openModel(source, diagnostics);
        if (!model) {
            line.post([this, problems = textOf(diagnostics)] { refuse(problems); });
            return;
        }
        adviseOnTokenizer(*model, diagnostics);
        line.post([this, advice = textOf(diagnostics)] {
            m_banner->setMessage(Severity::Warning, advice);
        });
        const Generated generated = generateText(
            *model, request,
            [&](const std::string& text) { line.post([this, text] { append(toQt(text)); }); },
            [&] { return stop.stop_requested() || line.isCancelled(); });
        line.post([this, account = accountOf(generated, *model)] { m_status->setText(account); });
    };
    m_task.start(generate, [this](const QString& failure) {
        if (!failure.isEmpty()) {
            refuse(failure);
        }
        setBusy(false);
    });
    m_text->clear();
    m_banner->setMessage(Severity::Note, {});
    m_status->setText(tr("Loading the model…"));
    setBusy(true);
}

void GenerateDialog::refuse(const QString& reason) {
    m_banner->setMessage(Severity::Error, reason);
    m_status->clear();
}

void GenerateDialog::append(const QString& text) {
    m_status->setText(tr("Generating…"));
    m_text->moveCursor(QTextCursor::End);
    m_text->insertPlainText(text);
}

void GenerateDialog::setBusy(bool isBusy) {
    m_generate->setEnabled(!isBusy);
    m_stop->setEnabled(isBusy);
}

} // namespace weft::studio
