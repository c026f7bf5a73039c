#include "app/studio/lab/lab_form.h"

#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"
#include "core/cluster/catalogue.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpressionValidator>

namespace weft::studio {
namespace {

using lab::MeshAxis;

constexpr int kNameWidth = 96;

/// Columns of equal width, whatever they hold.
void addEvenly(QBoxLayout* row, QWidget* widget) {
    widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    row->addWidget(widget, 1);
}

QBoxLayout* addRow(QBoxLayout* column) {
    QBoxLayout* row = makeRow(nullptr, {}, 6);
    column->addLayout(row);
    return row;
}

QBoxLayout* addNamedRow(QBoxLayout* column, const QString& name) {
    QBoxLayout* row = addRow(column);
    QLabel* label = makeLabel(name);
    label->setFixedWidth(kNameWidth);
    row->addWidget(label);
    return row;
}

void addHeading(QBoxLayout* column, const QString& heading) {
    column->addSpacing(6);
    column->addWidget(makeLabel(heading, TextStyle::SmallStrong, Look::Muted));
}

QLabel* addCaptioned(QBoxLayout* row, QWidget* editor) {
    auto* field = new QWidget;
    QLabel* caption = makeLabel({}, TextStyle::Small, Look::Muted);
    QBoxLayout* column = makeColumn(field, {}, 1);
    column->addWidget(caption);
    column->addWidget(editor);
    addEvenly(row, field);
    return caption;
}

void present(QLabel* label, QLineEdit* edit, const QString& name, std::int64_t number) {
    label->setText(name);
    edit->setObjectName("lab." + name);
    edit->setAccessibleName(name);
    edit->setText(QString::number(number));
}

} // namespace

LabForm::LabForm(LabBench& bench) : m_bench(bench), m_policy(new MenuBox("lab.policy")) {
    auto* form = new QWidget;
    form->setObjectName("form");
    QBoxLayout* column = makeColumn(form, {11, 4, 11, 6}, 4);
    addOperation(column);
    addMesh(column);
    addPolicy(column);

    QBoxLayout* heads = addNamedRow(column, {});
    for (const MeshAxis axis : allValues<MeshAxis>()) {
        addEvenly(heads,
                  makeLabel(tr("%1 cuts").arg(toQt(nameOf(axis))), TextStyle::Small, Look::Muted));
    }
    for (const lab::Operation operation : allValues<lab::Operation>()) {
        while (m_parts.size() < lab::definitionOf(operation).parts.size()) {
            addPartRow(column);
        }
    }
    column->addWidget(makeParagraph(
        tr("When you change a tensor, each product that you have not set takes its fastest "
           "split."),
        TextStyle::Small, Look::Muted));
    column->addStretch();

    setLook(this, Look::Frameless);
    setWidget(form);
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(&bench, &LabBench::changed, this, &LabForm::refresh);
    showOperation();
}

LabForm::NumberField LabForm::addNumber(QBoxLayout* row, const std::function<void(int)>& set) {
    auto* edit = new QLineEdit;
    edit->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,9}"), edit));
    connect(edit, &QLineEdit::textEdited, edit, [set](const QString& text) { set(text.toInt()); });
    return {addCaptioned(row, edit), edit};
}

void LabForm::addOperation(QBoxLayout* column) {
    addHeading(column, tr("OPERATION"));
    auto* segments = new QFrame;
    setLook(segments, Look::Segment);
    m_operations = addChoices(makeRow(segments, {1, 1, 1, 1}, 0),
                              {tr("Matmul"), tr("Feed-forward")}, Look::Segment);
    describeChoices(m_operations, {tr("One product, C = A B."),
                                   tr("Two products with a ReLU between, forward and backward.")});
    column->addWidget(segments);
    connect(m_operations, &QButtonGroup::idClicked, this, [this](int index) {
        if (const auto chosen = static_cast<lab::Operation>(index);
            chosen != m_bench.setup().operation) {
            m_bench.chooseOperation(chosen);
            showOperation();
        }
    });
    QBoxLayout* row = addRow(column);
    for (lab::Dimension dimension = 0; dimension < lab::kDimensions; ++dimension) {
        m_sizes[dimension] =
            addNumber(row, [this, dimension](int size) { m_bench.setSize(dimension, size); });
        m_sizes[dimension].edit->setToolTip(
            tr("The whole size. The axes that cut it must divide it."));
    }
}

void LabForm::addMesh(QBoxLayout* column) {
    addHeading(column, tr("MESH"));
    QBoxLayout* row = addRow(column);
    for (const MeshAxis axis : allValues<MeshAxis>()) {
        const auto [label, edit] =
            addNumber(row, [this, axis](int size) { m_bench.setMeshSize(axis, size); });
        present(label, edit, toQt(nameOf(axis)), m_bench.setup().mesh[axis]);
        edit->setToolTip(tr("The devices along this axis. The mesh has x × y of them."));
    }
    auto* device = new MenuBox("lab.device");
    for (const DeviceSpec& each : deviceCatalogue()) {
        device->addItem(toQt(each.id));
    }
    device->setCurrentText(toQt(m_bench.setup().device));
    device->setToolTip(tr("The device that times are simulated for"));
    addCaptioned(row, device)->setText(tr("device"));
    connect(device, &QComboBox::textActivated, this,
            [this](const QString& id) { m_bench.setDevice(id.toStdString()); });
}

void LabForm::addPolicy(QBoxLayout* column) {
    addHeading(column, tr("LAYOUTS"));
    QBoxLayout* row = addRow(column);
    auto* automatic = new QPushButton(tr("Automatic"));
    automatic->setToolTip(tr("Choose the fastest layouts within the memory limit"));
    automatic->setFixedWidth(kNameWidth);
    describeControl(m_policy, tr("Policy"), tr("A known way to cut all the tensors at once."));
    addEvenly(row, m_policy);
    row->addWidget(automatic);
    connect(m_policy, &QComboBox::activated, this, [this](int index) {
        m_bench.choosePolicy(m_bench.setup().definition().policies[index]);
    });
    connect(automatic, &QPushButton::clicked, &m_bench, &LabBench::chooseAutomatically);

    auto* limit = new QLineEdit;
    limit->setObjectName("lab.memory_limit");
    limit->setAccessibleName(tr("Memory limit"));
    limit->setPlaceholderText(tr("none; or such as 14 MiB"));
    limit->setToolTip(tr("For each device"));
    addNamedRow(column, tr("memory limit"))->addWidget(limit, 1);
    connect(limit, &QLineEdit::textEdited, this,
            [this](const QString& text) { m_bench.setMemoryLimit(text.toStdString()); });
}

void LabForm::addPartRow(QBoxLayout* column) {
    const int part = static_cast<int>(m_parts.size());
    PartRow& entry = m_parts.emplace_back(PartRow{new QWidget, makeLabel({})});
    entry.name->setFixedWidth(kNameWidth);
    QBoxLayout* row = makeRow(entry.frame, {}, 6);
    row->addWidget(entry.name);
    for (const MeshAxis axis : allValues<MeshAxis>()) {
        auto* menu = entry.cuts[axis] = new MenuBox({});
        menu->setToolTip(tr("The dimension that this axis cuts. With none, each device along it "
                            "holds a whole copy."));
        addEvenly(row, menu);
        connect(menu, &QComboBox::activated, this, [this, menu, part, axis] {
            if (const int dimension = menu->currentData().toInt();
                dimension != m_bench.cutsOf(part)[axis]) {
                m_bench.cut(part, axis, dimension);
            }
        });
    }
    column->addWidget(entry.frame);
}

void LabForm::showOperation() {
    const lab::Setup& setup = m_bench.setup();
    const lab::Definition& definition = setup.definition();
    m_operations->button(static_cast<int>(setup.operation))->setChecked(true);
    for (lab::Dimension dimension = 0; dimension < lab::kDimensions; ++dimension) {
        present(m_sizes[dimension].label, m_sizes[dimension].edit,
                toQt(definition.dimensions[dimension]), setup.sizes[dimension]);
    }
    m_policy->clear();
    for (const lab::Policy& policy : definition.policies) {
        m_policy->addItem(toQt(policy.name));
    }
    for (int index = 0; index < std::ssize(m_parts); ++index) {
        m_parts[index].frame->setVisible(index < setup.partCount());
    }
    for (int index = 0; index < setup.partCount(); ++index) {
        const lab::Part& part = setup.part(index);
        const PartRow& row = m_parts[index];
        row.name->setText(toQt(part.name));
        setLook(row.name, part.kind == lab::PartKind::Product ? Look::Muted : Look::Plain);
        for (const MeshAxis axis : allValues<MeshAxis>()) {
            MenuBox* menu = row.cuts[axis];
            menu->setObjectName(QString("lab.%1.%2").arg(toQt(part.name), toQt(nameOf(axis))));
            menu->setAccessibleName(tr("%1: %2 cuts").arg(toQt(part.name), toQt(nameOf(axis))));
            menu->setPlaceholderText(tr("groups"));
            menu->clear();
            menu->addItem("–", lab::kNoDimension);
            for (const lab::Dimension dimension : part.dimensions) {
                menu->addItem(toQt(definition.dimensions[dimension]), dimension);
            }
        }
    }
    refresh();
}

void LabForm::refresh() {
    const lab::Setup& setup = m_bench.setup();
    const lab::Policy* policy = m_bench.policy();
    m_policy->setPlaceholderText(m_bench.isAutomatic() ? tr("Automatic") : tr("Custom"));
    m_policy->setCurrentIndex(policy != nullptr ? m_policy->findText(toQt(policy->name)) : -1);
    m_policy->update();
    for (int part = 0; part < setup.partCount(); ++part) {
        for (const MeshAxis axis : allValues<MeshAxis>()) {
            const bool holdsGroups = setup.isGrouped && axis == MeshAxis::Y;
            MenuBox* menu = m_parts[part].cuts[axis];
            menu->setEnabled(!holdsGroups);
            menu->setCurrentIndex(holdsGroups ? -1 : menu->findData(m_bench.cutsOf(part)[axis]));
        }
    }
}

} // namespace weft::studio
