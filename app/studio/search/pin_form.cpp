#include "app/studio/search/pin_form.h"

#include "app/studio/document/plan_document.h"
#include "app/studio/forms/field_text.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"

#include <QGridLayout>
#include <QLineEdit>
#include <QToolButton>

namespace weft::studio {
namespace {

QStringList choicesOf(const Field& field) {
    if (field.type == FieldType::Boolean) {
        return {"true", "false"};
    }
    QStringList choices;
    for (const std::string& choice : field.isList ? std::vector<std::string>() : field.choices) {
        choices << toQt(choice);
    }
    return choices;
}

} // namespace

PinForm::PinForm(const PlanDocument& document) : m_document(document) {
    setObjectName("form");
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(11, 0, 6, 4);
    grid->setHorizontalSpacing(5);
    grid->setVerticalSpacing(5);
    grid->setColumnStretch(1, 1);
    for (const search::Setting setting : allValues<search::Setting>()) {
        addEditor(*grid, *findField(nameOf(setting)));
    }
    addEditor(*grid, *findField(search::kLayersKey));
    addEditor(*grid, *findField(search::kStageRecomputeKey));
    grid->setRowStretch(grid->rowCount(), 1);
}

void PinForm::addEditor(QGridLayout& grid, const Field& field) {
    const QString name = "pin." + toQt(field.path).section('.', -1);
    Editor editor{&field};
    QWidget* widget = nullptr;
    if (const QStringList choices = choicesOf(field); choices.empty()) {
        auto* line = new QLineEdit;
        line->setObjectName(name);
        line->setPlaceholderText(tr("any"));
        connect(line, &QLineEdit::returnPressed, this, &PinForm::submitted);
        editor.text = [line] { return line->text().trimmed(); };
        editor.setText = [line](const QString& text) { line->setText(text); };
        widget = line;
    } else {
        auto* menu = new MenuBox(name);
        menu->addItems(QStringList(tr("any")) + choices);
        menu->setMaxVisibleItems(menu->count());
        editor.text = [menu] { return menu->currentIndex() > 0 ? menu->currentText() : QString(); };
        editor.setText = [menu](const QString& text) {
            menu->setCurrentIndex(std::max(0, menu->findText(text)));
        };
        widget = menu;
    }
    widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    widget->setToolTip(plainToolTip(toQt(field.help)));

    const QString title = spaced(field.path).section('.', -1).replace(" per ", " by ");
    QLabel* label = makeLabel(title, TextStyle::Small, Look::Muted);
    label->setBuddy(widget);
    QToolButton* keep = makeIconButton(Glyph::Plus, tr("Pin %1 at the plan's value").arg(title));
    widget->setAccessibleName(title);
    connect(keep, &QToolButton::clicked, this,
            [this, editor] { editor.setText(valueInPlan(*editor.field)); });
    const int row = static_cast<int>(m_editors.size());
    grid.addWidget(label, row, 0);
    grid.addWidget(widget, row, 1);
    grid.addWidget(keep, row, 2);
    m_editors.push_back(editor);
}

QString PinForm::valueInPlan(const Field& field) const {
    const Plan& plan = m_document.plan();
    const std::optional<search::Setting> setting = valueNamed<search::Setting>(field.path);
    if (!setting) {
        return formatValue(field.get(plan));
    }
    return formatValue({scalarOf(*setting, numbersOf(search::settingsOf(plan))[*setting])});
}

std::vector<std::string> PinForm::pins() const {
    std::vector<std::string> pins;
    for (const Editor& editor : m_editors) {
        if (const QString text = editor.text(); !text.isEmpty()) {
            pins.push_back(std::string(editor.field->path) + "=" + text.toStdString());
        }
    }
    return pins;
}

void PinForm::clear() {
    for (const Editor& editor : m_editors) {
        editor.setText({});
    }
}

} // namespace weft::studio
