#pragma once

#include "core/base/diagnostic.h"

#include <QAbstractListModel>

namespace weft::studio {

class ProblemModel : public QAbstractListModel {
public:
    using QAbstractListModel::QAbstractListModel;

    void setProblems(std::vector<Diagnostic> problems);
    const std::vector<Diagnostic>& problems() const { return m_problems; }

    int rowCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;

private:
    std::vector<Diagnostic> m_problems;
};

} // namespace weft::studio
