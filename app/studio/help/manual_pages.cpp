#include "app/studio/help/manual_pages.h"

#include <QDir>
#include <QRegularExpression>

#include <algorithm>
#include <map>

namespace weft::studio {
namespace {

QString markdownAt(const QUrl& url) {
    QFile file(':' + url.path());
    return file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
}

QString withoutMarkup(QString line) {
    static const QRegularExpression link(R"(!?\[([^\]]*)\]\([^)]*\))");
    static const QRegularExpression marks(R"(`|\*\*|\||---+)");
    return line.replace(link, "\\1").remove(marks);
}

void appendSections(std::vector<ManualSection>& sections, const QUrl& page) {
    const std::size_t first = sections.size();
    bool isCode = false;
    for (const QString& line : markdownAt(page).split('\n')) {
        if (line.startsWith("```")) {
            isCode = !isCode;
        } else if (!isCode && line.startsWith('#')) {
            const QString heading = withoutMarkup(line.section(' ', 1));
            const bool isFirst = sections.size() == first;
            sections.push_back({isFirst ? page : page.resolved('#' + anchorOf(heading)),
                                isFirst ? heading : sections[first].page,
                                heading,
                                {},
                                isFirst});
        } else if (sections.size() > first) {
            sections.back().text += withoutMarkup(line) + ' ';
        }
    }
}

std::vector<ManualSection> readSections() {
    const QUrl readme = manualUrl("../README.md");
    const QString contents = markdownAt(readme);
    QStringList names = QDir(":/manual/docs").entryList({"*.md"});
    std::ranges::sort(names, {}, [&contents](const QString& name) {
        return contents.lastIndexOf("docs/" + name + ')');
    });
    std::vector<ManualSection> sections;
    appendSections(sections, readme);
    for (const QString& name : std::as_const(names)) {
        appendSections(sections, manualUrl(name));
    }
    return sections;
}

/// 0 unless it has them all.
qsizetype relevanceOf(const ManualSection& section, const QStringList& words) {
    constexpr qsizetype kHeadingWeight = 20;
    qsizetype relevance = 0;
    for (const QString& word : words) {
        const qsizetype own = section.text.count(word, Qt::CaseInsensitive) +
                              kHeadingWeight * section.heading.count(word, Qt::CaseInsensitive);
        if (own == 0) {
            return 0;
        }
        relevance += own;
    }
    return relevance;
}

QString excerptAround(const QString& text, const QString& word) {
    constexpr qsizetype kLettersBefore = 16;
    constexpr qsizetype kLetters = 80;
    const qsizetype at = text.indexOf(word, 0, Qt::CaseInsensitive);
    const qsizetype start =
        at > kLettersBefore ? text.lastIndexOf(' ', at - kLettersBefore) + 1 : 0;
    return text.mid(start, kLetters).simplified();
}

} // namespace

QUrl manualUrl(const QString& link) {
    return QUrl("qrc:/manual/docs/").resolved(link);
}

QString anchorOf(const QString& heading) {
    static const QRegularExpression punctuation(R"([^\w\- ])");
    return heading.toLower().remove(punctuation).replace(' ', '-');
}

const std::vector<ManualSection>& manualSections() {
    static const std::vector<ManualSection> kSections = readSections();
    return kSections;
}

std::vector<ManualHit> searchManual(const QString& query) {
    const QStringList words = query.simplified().split(' ', Qt::SkipEmptyParts);
    std::multimap<qsizetype, ManualHit, std::greater<>> ranked;
    for (const ManualSection& section : manualSections()) {
        if (const qsizetype relevance = relevanceOf(section, words); relevance > 0) {
            ranked.emplace(relevance,
                           ManualHit{&section, excerptAround(section.text, words.front())});
        }
    }
    std::vector<ManualHit> hits;
    hits.reserve(ranked.size());
    for (const auto& [relevance, hit] : ranked) {
        hits.push_back(hit);
    }
    return hits;
}

} // namespace weft::studio
