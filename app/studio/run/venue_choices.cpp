#include "app/studio/run/venue_choices.h"

#include "app/studio/widgets/controls.h"
#include "runtime/launch/destination.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QRadioButton>

namespace weft::studio {
namespace {

constexpr int kIndicatorWidth = 22;
constexpr std::array kBestFirst{Venue::Gpu, Venue::GpuOverMpi, Venue::Cpu};

} // namespace

QString titleOf(Venue venue) {
    const EnumArray<Venue, QString> titles{
        {QObject::tr("CPU ranks"), QObject::tr("A GPU for each rank, over NCCL"),
         QObject::tr("Shared GPUs, over MPI through host memory")}};
    return titles[venue];
}

VenueChoices::VenueChoices()
    : m_choices(new QButtonGroup(this)), m_advice(makeLabel({}, TextStyle::Small, Look::Muted)) {
    QBoxLayout* column = makeColumn(this, {}, kPageGap);
    for (const Venue venue : kBestFirst) {
        column->addWidget(makeChoice(venue));
    }
    column->addWidget(m_advice);
    column->addStretch();
}

std::optional<Venue> VenueChoices::venue() const {
    const QAbstractButton* chosen = m_choices->checkedButton();
    if (chosen == nullptr || !chosen->isEnabled()) {
        return std::nullopt;
    }
    return static_cast<Venue>(m_choices->checkedId());
}

QWidget* VenueChoices::makeChoice(Venue venue) {
    auto* button = new QRadioButton(titleOf(venue));
    button->setEnabled(false);
    m_choices->addButton(button, static_cast<int>(venue));
    m_details[venue] = makeParagraph(tr("Checking…"), TextStyle::Small, Look::Muted);
    m_details[venue]->setIndent(kIndicatorWidth);
    auto* card = new QFrame;
    setLook(card, Look::Card);
    QBoxLayout* column = makeColumn(card, {12, 9, 12, 10}, 2);
    column->addWidget(button);
    column->addWidget(m_details[venue]);
    return card;
}

void VenueChoices::lookForOffers(const Plan& plan, const Host& host) {
    const Venue preferred = defaultVenue(plan);
    m_looking.compute(
        [plan, host] { return findOffers(plan, host); },
        [this, preferred](const VenueOffers& offers) { showOffers(offers, preferred); },
        [this, preferred](const QString& failure) {
            showOffers(VenueOffers::filledWith({false, failure}), preferred);
        });
}

void VenueChoices::showOffers(const VenueOffers& offers, Venue preferred) {
    const auto buttonOf = [this](Venue venue) {
        return m_choices->button(static_cast<int>(venue));
    };
    const auto isOpen = [&](Venue venue) { return offers[venue].isOpen; };
    for (const Venue venue : allValues<Venue>()) {
        buttonOf(venue)->setEnabled(isOpen(venue));
        m_details[venue]->setText(offers[venue].detail);
    }
    if (!isOpen(Venue::GpuOverMpi)) {
        m_advice->setText(tr("weft doctor reports on this machine's GPUs."));
    }
    const auto best = std::ranges::find_if(kBestFirst, isOpen);
    if (best != kBestFirst.end()) {
        QAbstractButton* chosen = buttonOf(isOpen(preferred) ? preferred : *best);
        chosen->setChecked(true);
        chosen->setFocus();
    }
    Q_EMIT changed();
}

} // namespace weft::studio
