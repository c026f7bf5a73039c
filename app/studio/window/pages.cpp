#include "app/studio/window/pages.h"

#include <QObject>
#include <QStringList>

namespace weft::studio {

const std::vector<PageEntry>& pageTable() {
#define WEFT_LIST_PAGE(name) name(),
    static const std::vector<PageEntry> kTable{WEFT_FOR_EACH_PAGE(WEFT_LIST_PAGE)};
#undef WEFT_LIST_PAGE
    return kTable;
}

QString titleOf(WorkStage stage) {
    const QStringList titles{{}, QObject::tr("Design"), QObject::tr("Run"), QObject::tr("Analyse")};
    return titles[static_cast<int>(stage)];
}

} // namespace weft::studio
