#include "core/model/family.h"

namespace weft {

const FamilyDefinition& definitionOf(Family family) {
    static const EnumArray<Family, FamilyDefinition> definitions{{
#define WEFT_FAMILY(Kind, function, name) function(),
#include "core/model/families.def"
    }};
    return definitions[family];
}

} // namespace weft
