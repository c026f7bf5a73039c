#include "app/studio/document/written_draft.h"

#include "app/studio/document/json_outline.h"
#include "app/studio/look/text.h"
#include "core/base/files.h"
#include "core/plan/plan_file.h"

#include <set>

namespace weft::studio {
namespace {

/// Each change reads the whole text. Beyond so many letters in all, its layout is given up.
constexpr qsizetype kMostLettersAmended = 16 << 20;

std::optional<Draft> draftIn(const QString& text, const std::filesystem::path& folder,
                             Diagnostics& diagnostics) {
    std::optional<Plan> plan = parsePlan(text.toStdString(), diagnostics);
    if (!plan) {
        return std::nullopt;
    }
    plan->folder = folder;
    return Draft{std::move(*plan), diagnostics.all()};
}

std::vector<std::string> pathsThatDiffer(const Draft& before, const Draft& after) {
    std::vector<std::string> paths;
    std::set<std::string_view> stillUnread;
    for (const Diagnostic& entry : after.unread) {
        stillUnread.insert(entry.field);
    }
    for (const Diagnostic& entry : before.unread) {
        if (!entry.field.empty() && !stillUnread.contains(entry.field)) {
            paths.push_back(entry.field);
        }
    }
    for (const Field& field : planFields()) {
        if (field.get(before.plan) != field.get(after.plan)) {
            paths.emplace_back(field.path);
        }
    }
    if (before.plan.calibration != after.plan.calibration) {
        paths.emplace_back("calibration");
    }
    return paths;
}

} // namespace

WrittenDraft loadWritten(const std::filesystem::path& file) {
    Draft draft = loadDraft(file);
    return {std::move(draft), toQt(readText(file, kMaxPlanBytes)).replace("\r\n", "\n")};
}

WrittenDraft writtenAfresh(Draft draft) {
    QString text = toQt(toJson(draft.plan));
    return {std::move(draft), std::move(text)};
}

WrittenDraft retyped(const WrittenDraft& before, QString text) {
    Diagnostics diagnostics;
    if (std::optional<Draft> draft = draftIn(text, before.draft.plan.folder, diagnostics)) {
        return {std::move(*draft), std::move(text)};
    }
    Diagnostic cause = diagnostics.all().back();
    cause.field.clear();
    return {{before.draft.plan, {cause}}, std::move(text)};
}

WrittenDraft amended(const WrittenDraft& before, Draft draft) {
    WrittenDraft fresh = writtenAfresh(std::move(draft));
    const std::vector<std::string> paths = pathsThatDiffer(before.draft, fresh.draft);
    if (std::ssize(paths) * before.text.size() > kMostLettersAmended) {
        return fresh;
    }
    const JsonOutline outline(fresh.text);
    QString text = before.text;
    for (const std::string& path : paths) {
        std::optional<QString> value;
        if (const JsonMember* member = outline.find(path)) {
            value = fresh.text.sliced(member->valueStart, member->end - member->valueStart);
        }
        text = withJsonMember(std::move(text), path, value);
    }
    // The reader has the last word, unless the text is still being typed.
    Diagnostics diagnostics;
    const std::optional<Draft> read = draftIn(text, fresh.draft.plan.folder, diagnostics);
    const bool saysTheSame =
        read && read->plan == fresh.draft.plan && read->unread.size() == fresh.draft.unread.size();
    if (saysTheSame || isIllegible(fresh.draft)) {
        fresh.text = std::move(text);
    }
    return fresh;
}

bool isIllegible(const Draft& draft) {
    return draft.unread.size() == 1 && draft.unread.front().field.empty();
}

} // namespace weft::studio
