#include "app/studio/window/header_bar.h"

#include "app/studio/widgets/controls.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QMenuBar>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace weft::studio {
namespace {

constexpr int kStageGap = 20;

QPushButton* makeMainButton(QAction* action, Glyph glyph, Look look) {
    auto* button = new QPushButton(iconOf(glyph, &Theme::onAccent), action->iconText());
    button->setFont(fontOf(TextStyle::Strong));
    button->setFixedSize(80, 30);
    button->setFocusPolicy(Qt::TabFocus);
    button->setToolTip(action->toolTip());
    button->setEnabled(action->isEnabled());
    setLook(button, look);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    QObject::connect(action, &QAction::enabledChanged, button, &QPushButton::setEnabled);
    QObject::connect(action, &QAction::changed, button,
                     [action, button] { button->setToolTip(action->toolTip()); });
    return button;
}

} // namespace

HeaderBar::HeaderBar(const Actions& actions)
    : m_menus(new QMenuBar),
      m_tabs(new QButtonGroup(this)),
      m_title(new ElidedLabel(TextStyle::Strong, Look::Plain)),
      m_state(new ElidedLabel(TextStyle::Small, Look::Muted)) {
    setLook(this, Look::Header);
    setFixedHeight(44);
    m_menus->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    m_menus->setAccessibleName(tr("Menus"));
    connect(m_tabs, &QButtonGroup::idClicked, this, &HeaderBar::pageChosen);

    QBoxLayout* row = makeRow(this, {kPageGap, 0, kPageGap, 0}, 4);
    row->addWidget(makeTab(0));
    row->addWidget(m_menus);
    for (const WorkStage stage : {WorkStage::Design, WorkStage::Run, WorkStage::Analyse}) {
        row->addSpacing(kStageGap - row->spacing());
        row->addLayout(makeStage(stage));
    }
    QBoxLayout* name = makeColumn(nullptr, {kPageGap, 0, 4, 0}, 0);
    name->addStretch();
    for (QLabel* label : {m_title, m_state}) {
        label->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        name->addWidget(label);
    }
    name->addStretch();
    row->addLayout(name, 1);
    for (QAction* action : {actions.undo, actions.redo}) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        button->setAccessibleName(action == actions.undo ? tr("Undo") : tr("Redo"));
        row->addWidget(button);
    }
    // Two buttons, so that a second click, or one just as a run ends, never does the opposite.
    row->addWidget(makeMainButton(actions.stop, Glyph::Stop, Look::Danger));
    row->addWidget(makeMainButton(actions.run, Glyph::Play, Look::Primary));
}

void HeaderBar::setCurrentPage(int index) {
    m_tabs->button(index)->setChecked(true);
    for (const auto& [stage, caption] : m_captions) {
        setLook(caption, stage == pageTable()[index].stage ? Look::AccentText : Look::Muted);
    }
}

void HeaderBar::setTitle(const QString& title, const QString& state) {
    m_title->setText(title);
    m_state->setText(state);
    m_state->setHidden(state.isEmpty());
}

QWidget* HeaderBar::makeTab(int index) {
    const PageEntry& entry = pageTable()[index];
    auto* tab = new QToolButton;
    tab->setText(entry.title);
    tab->setCheckable(true);
    const QString keys = entry.shortcut.isEmpty() ? "" : " (" + entry.shortcut + ")";
    describeControl(tab, entry.title, entry.purpose + keys);
    if (entry.stage == WorkStage::None) {
        tab->setIcon(iconOf(Glyph::Logo));
        tab->setIconSize({20, 20});
    } else {
        setLook(tab, Look::Tab);
    }
    m_tabs->addButton(tab, index);
    return tab;
}

QLayout* HeaderBar::makeStage(WorkStage stage) {
    QLabel* caption = makeLabel(titleOf(stage).toUpper(), TextStyle::Tiny, Look::Muted);
    QFont font = caption->font();
    font.setWeight(QFont::Bold);
    font.setLetterSpacing(QFont::AbsoluteSpacing, 0.8);
    caption->setFont(font);
    caption->setIndent(7);
    m_captions[stage] = caption;

    QBoxLayout* tabs = makeRow(nullptr, {}, 0);
    for (int index = 0; index < std::ssize(pageTable()); ++index) {
        if (pageTable()[index].stage == stage) {
            tabs->addWidget(makeTab(index));
        }
    }
    QBoxLayout* column = makeColumn(nullptr, {0, 4, 0, 0}, 0);
    column->addWidget(caption, 1);
    column->addLayout(tabs);
    return column;
}

void HeaderBar::paintEvent(QPaintEvent* event) {
    QFrame::paintEvent(event);
    QPainter painter(this);
    for (const auto& [stage, caption] : m_captions) {
        painter.fillRect(caption->x() - kStageGap / 2, 8, 1, height() - 16, theme().border);
    }
}

} // namespace weft::studio
