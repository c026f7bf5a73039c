#pragma once

#include "core/plan/fields.h"

class QWidget;

namespace weft::studio {

class PlanDocument;

/// The control for one key of the plan. It writes each change to the document at once.
class FieldEditor {
public:
    virtual ~FieldEditor() = default;

    /// Owns the editor.
    virtual QWidget* widget() = 0;
    /// `resolved` is what the field comes to while it is unset, if that is known.
    virtual void present(const FieldValue& value, const FieldValue& resolved) = 0;
};

/// For a switch, or one of a few names.
FieldEditor* makeChoiceEditor(const Field& field, PlanDocument& document);
/// For anything that is typed.
FieldEditor* makeTextEditor(const Field& field, PlanDocument& document);

} // namespace weft::studio
