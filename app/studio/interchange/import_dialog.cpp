#include "app/studio/interchange/import_dialog.h"

#include "app/studio/interchange/remarks_view.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"
#include "core/base/units.h"
#include "core/model/model.h"
#include "core/plan/plan_file.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QDropEvent>
#include <QFileDialog>
#include <QIntValidator>
#include <QLineEdit>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QPushButton>

namespace weft::studio {
namespace {

Imported importWithFiles(std::vector<Source> sources, const QStringList& paths,
                         const ImportOptions& options) {
    try {
        for (const QString& path : paths) {
            Source& source = sources.emplace_back(loadSource(toPath(path)));
            source.name = toPath(toQt(source.name)).filename();
        }
    } catch (const InputError& error) {
        Imported refused;
        refused.diagnostics.error({}, error);
        return refused;
    }
    return importSources(std::move(sources), options);
}

QString summaryOfImport(const Imported& imported) {
    if (!imported.plan) {
        return QObject::tr("This cannot be imported.");
    }
    Diagnostics reportedElsewhere;
    const std::optional<Job> job = resolve(*imported.plan, Host::detect(), reportedElsewhere);
    if (!job) {
        return QObject::tr("The plan has errors, which you can mend once it is open.");
    }
    const auto parameters = static_cast<double>(buildModel(*job).parameterCount());
    return QObject::tr("%1, %2 parameters · %3 on %4 × %5")
        .arg(toQt(nameOf(job->model.family)), toQt(formatRoughCount(parameters)),
             toQt(describe(job->plan.mesh)), toQt(formatCount(job->mesh.rankCount())),
             toQt(job->cluster.device.id));
}

} // namespace

ImportDialog::ImportDialog(QWidget* parent, PlanDocument& document, AdoptDraft adopt)
    : QDialog(parent),
      m_document(document),
      m_adopt(std::move(adopt)),
      m_fileNames(new ElidedLabel(TextStyle::Body, Look::Muted)),
      m_removeFiles(new QPushButton(tr("Remove"))),
      m_text(new QPlainTextEdit),
      m_device(new MenuBox(tr("Device"))),
      m_gpus(new QLineEdit),
      m_summary(new ElidedLabel(TextStyle::Body, Look::Muted)),
      m_report(new RemarksView),
      m_import(new QPushButton(tr("Import"))) {
    setWindowTitle(tr("Import"));
    setAcceptDrops(true);
    resize(1040, 620);
    auto* preview = new Card(tr("Preview"), m_report);
    preview->header()->addWidget(m_summary, 1);
    QBoxLayout* cards = makeRow(nullptr, {}, kPageGap);
    cards->addWidget(makeSourceCard(), 1);
    cards->addWidget(preview, 1);
    QBoxLayout* column = makeColumn(this, {12, 12, 12, 12}, 10);
    column->addLayout(cards, 1);
    column->addLayout(makeOptions());
    m_text->setFocus();
    refresh();
}

QWidget* ImportDialog::makeSourceCard() {
    setLook(m_text, Look::Frameless);
    m_text->setFont(fontOf(TextStyle::Code));
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_text->setAcceptDrops(false);
    m_text->setTabChangesFocus(true);
    m_text->setAccessibleName(tr("Pasted text"));
    m_text->setPlaceholderText(tr("Paste a script, its arguments or a config here."));
    auto* add = new QPushButton(tr("Add files…"));
    auto* body = new QWidget;
    QBoxLayout* column = makeColumn(body, {0, 4, 0, 0}, kPageGap);
    QBoxLayout* files = makeRow(nullptr, {11, 0, 11, 0}, kPageGap);
    files->addWidget(add);
    files->addWidget(m_fileNames, 1);
    files->addWidget(m_removeFiles);
    column->addLayout(files);
    column->addWidget(m_text);
    connect(m_text, &QPlainTextEdit::textChanged, this, &ImportDialog::refresh);
    connect(add, &QPushButton::clicked, this, [this] {
        addFiles(QFileDialog::getOpenFileNames(this, tr("Import files"),
                                               pathText(m_document.file().parent_path())));
    });
    connect(m_removeFiles, &QPushButton::clicked, this, [this] {
        m_paths.clear();
        refresh();
    });
    return new Card(tr("Source"), body);
}

QLayout* ImportDialog::makeOptions() {
    auto* destinations = new QFrame;
    setLook(destinations, Look::Segment);
    m_destination = addChoices(makeRow(destinations, {1, 1, 1, 1}, 0),
                               {tr("As a new plan"), tr("On top of the open plan")}, Look::Segment);
    m_destination->button(0)->setChecked(true);
    m_device->addItem(tr("default"));
    for (const std::string& id : findField("cluster.device")->choices) {
        m_device->addItem(toQt(id));
    }
    m_gpus->setValidator(new QIntValidator(1, kMaxRanks, m_gpus));
    m_gpus->setPlaceholderText(tr("as launched"));
    m_gpus->setAccessibleName(tr("GPUs"));
    m_gpus->setFixedWidth(96);
    auto* cancel = new QPushButton(tr("Cancel"));
    setLook(m_import, Look::Primary);

    QBoxLayout* row = makeRow(nullptr, {}, kPageGap);
    row->addWidget(makeLabel(tr("Device")));
    row->addWidget(m_device);
    row->addWidget(makeLabel(tr("GPUs")));
    row->addWidget(m_gpus);
    row->addStretch();
    row->addWidget(destinations);
    row->addSpacing(kPageGap);
    row->addWidget(cancel);
    row->addWidget(m_import);
    if (m_document.plan().model == ModelPlan{}) {
        destinations->hide();
    }
    m_import->setDefault(true);
    connect(m_destination, &QButtonGroup::idClicked, this, &ImportDialog::refresh);
    connect(m_device, &QComboBox::currentIndexChanged, this, &ImportDialog::refresh);
    connect(m_gpus, &QLineEdit::textChanged, this, &ImportDialog::refresh);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_import, &QPushButton::clicked, this, &ImportDialog::accept);
    return row;
}

void ImportDialog::addFiles(const QStringList& paths) {
    m_paths += paths;
    m_paths.removeDuplicates();
    refresh();
}

void ImportDialog::accept() {
    if (!m_plan) {
        return;
    }
    if (isOnOpenPlan()) {
        m_document.setPlan(*m_plan, tr("Import"));
    } else if (!m_adopt({*m_plan})) {
        return;
    }
    QDialog::accept();
}

void ImportDialog::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(event->mimeData()->hasUrls());
}

void ImportDialog::dropEvent(QDropEvent* event) {
    for (const QUrl& url : event->mimeData()->urls()) {
        if (url.isLocalFile()) {
            addFiles({url.toLocalFile()});
        }
    }
}

bool ImportDialog::isOnOpenPlan() const {
    return m_destination->checkedId() == 1;
}

ImportOptions ImportDialog::options() const {
    ImportOptions options;
    if (m_device->currentIndex() > 0) {
        options.device = m_device->currentText().toStdString();
    }
    if (m_gpus->hasAcceptableInput()) {
        options.gpus = locale().toInt(m_gpus->text());
    }
    return options;
}

void ImportDialog::refresh() {
    m_plan.reset();
    m_import->setEnabled(false);
    QStringList names;
    for (const QString& path : m_paths) {
        names << QFileInfo(path).fileName();
    }
    m_fileNames->setText(names.isEmpty() ? tr("or drop them here") : names.join(", "));
    m_removeFiles->setVisible(!names.isEmpty());
    std::vector<Source> sources;
    if (const QString text = m_text->toPlainText(); !text.trimmed().isEmpty()) {
        sources.push_back({"the pasted text", text.toStdString()});
    } else if (names.isEmpty()) {
        m_work.cancel();
        m_summary->clear();
        m_report->presentAdvice(
            tr("Weft reads three things, alone or together:\n\n"
               "A Hugging Face config.json, for the model.\n"
               "A Megatron launch script or its arguments. It is never run.\n"
               "A DeepSpeed config, on top of one of those or of the open plan.\n\n"
               "What is assumed, and what is not carried over, will show here."));
        return;
    }
    if (isOnOpenPlan()) {
        sources.push_back({"the open plan", toJson(m_document.plan()), m_document.plan().folder});
    }
    m_work.compute(
        [sources, paths = m_paths, options = options()] {
            const Imported imported = importWithFiles(sources, paths, options);
            return Preview{imported, summaryOfImport(imported)};
        },
        [this](const Preview& preview) { present(preview); });
}

void ImportDialog::present(const Preview& preview) {
    const Imported& imported = preview.imported;
    m_plan = imported.plan;
    m_import->setEnabled(m_plan.has_value());
    m_summary->setText(preview.summary);
    m_report->present(imported.diagnostics,
                      {{tr("Not carried over"), theme().warning, imported.dropped},
                       {tr("Assumed"), theme().accent, imported.assumed},
                       {tr("Carried over"), theme().measured, imported.carried, true},
                       {tr("Not needed"), theme().mutedInk, imported.routine}});
}

} // namespace weft::studio
