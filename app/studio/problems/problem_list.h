#pragma once

#include <QListView>

#include <string>

namespace weft::studio {

class Predictor;
class ProblemModel;

/// Every problem of the plan in full: its field, the numbers and the remedy.
class ProblemList : public QListView {
    Q_OBJECT

public:
    explicit ProblemList(const Predictor& predictor);

    /// Puts the list in a card, under a count of its problems.
    QWidget* inCard();

Q_SIGNALS:
    void fieldChosen(const std::string& path);

private:
    void paintEvent(QPaintEvent* event) override;

    const Predictor& m_predictor;
    ProblemModel* m_model;
};

} // namespace weft::studio
