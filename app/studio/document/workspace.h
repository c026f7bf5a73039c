#pragma once

#include "app/studio/document/plan_document.h"
#include "app/studio/document/predictor.h"
#include "app/studio/document/selection.h"

namespace weft::studio {

/// What the views of one window share. It outlives them.
struct Workspace {
    PlanDocument document;
    Predictor predictor{document};
    Selection selection;
};

} // namespace weft::studio
