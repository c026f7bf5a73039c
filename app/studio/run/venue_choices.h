#pragma once

#include "app/studio/run/venue_offers.h"
#include "app/studio/work/background_task.h"

#include <QWidget>

class QButtonGroup;
class QLabel;

namespace weft::studio {

/// The ways in which a plan can run on this machine, of which one is chosen.
class VenueChoices : public QWidget {
    Q_OBJECT

public:
    VenueChoices();

    /// Returns at once, and fills in what this machine offers.
    void lookForOffers(const Plan& plan, const Host& host);
    /// Empty until the offers have come, and if none is open.
    std::optional<Venue> venue() const;

Q_SIGNALS:
    void changed();

private:
    QWidget* makeChoice(Venue venue);
    void showOffers(const VenueOffers& offers, Venue preferred);

    QButtonGroup* m_choices;
    EnumArray<Venue, QLabel*> m_details;
    QLabel* m_advice;
    BackgroundTask m_looking;
};

QString titleOf(Venue venue);

} // namespace weft::studio
