#pragma once

#include "app/studio/look/text.h"
#include "core/graph/parameter.h"

namespace weft::studio {

inline QString shapeText(const Shape& shape, bool isVector = false) {
    return isVector ? QString::number(shape.columns)
                    : QString("%1 × %2").arg(shape.rows).arg(shape.columns);
}

/// "attn.c_attn.weight" as "attn.c_attn".
inline QString shortNameOf(const Parameter& parameter) {
    const QString name = toQt(parameter.name);
    return name.endsWith(".weight") ? name.section('.', 0, -2) : name;
}

} // namespace weft::studio
