#include "app/studio/problems/problem_model.h"

#include "app/studio/look/text.h"

namespace weft::studio {

void ProblemModel::setProblems(std::vector<Diagnostic> problems) {
    if (problems != m_problems) {
        beginResetModel();
        m_problems = std::move(problems);
        endResetModel();
    }
}

int ProblemModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_problems.size());
}

QVariant ProblemModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid() || role != Qt::DisplayRole) {
        return {};
    }
    return toQt(toText(m_problems[index.row()]));
}

} // namespace weft::studio
