#pragma once

#include <QObject>

namespace weft::studio {

/// The rank that all views attend to. A view that folds equivalent ranks goes by its stage.
class Selection : public QObject {
    Q_OBJECT

public:
    int rank() const { return m_rank; }
    int stage() const { return m_stage; }

    void select(int rank, int stage) {
        if (rank != m_rank || stage != m_stage) {
            m_rank = rank;
            m_stage = stage;
            Q_EMIT changed();
        }
    }

Q_SIGNALS:
    void changed();

private:
    int m_rank = 0;
    int m_stage = 0;
};

} // namespace weft::studio
