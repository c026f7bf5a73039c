#include "core/report/markup.h"

#include "core/base/json.h"
#include "core/report/style_sheet.h"

#include <fmt/core.h>

#include <span>

namespace weft::report {

Markup text(std::string_view plain) {
    const bool isAscii = std::ranges::all_of(plain, [](unsigned char byte) { return byte < 0x80; });
    // The JSON writer is what mends UTF-8 everywhere else.
    const std::string valid =
        isAscii ? std::string(plain) : Json::parse(toText(OrderedJson(plain))).get<std::string>();
    Markup escaped;
    for (const char letter : valid) {
        if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
            escaped.source += fmt::format("&#{};", static_cast<int>(letter));
        } else {
            const bool isControl = static_cast<unsigned char>(letter) < ' ' && letter != '\n';
            escaped.source += isControl ? ' ' : letter;
        }
    }
    return escaped;
}

Markup element(std::string_view tag, std::string_view classes, const Markup& body) {
    const std::string attribute = classes.empty() ? "" : fmt::format(R"( class="{}")", classes);
    return {fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, body.source)};
}

Markup paragraph(std::string_view plain, std::string_view classes) {
    return element("p", classes, text(plain));
}

std::string_view classOf(ProfileOrigin origin) {
    return origin == ProfileOrigin::Simulated ? "simulated" : "measured";
}

Markup tagOf(ProfileOrigin origin) {
    return element("span", fmt::format("tag {}", classOf(origin)), text(nameOf(origin)));
}

Markup section(std::string_view title, const std::vector<ProfileOrigin>& origins,
               const Markup& body) {
    Markup heading = text(title);
    for (const ProfileOrigin origin : origins) {
        heading += tagOf(origin);
    }
    return element("section", {}, element("h2", {}, heading) + body) + Markup{"\n"};
}

Markup sideBySide(const Markup& left, const Markup& right) {
    const bool isPair = !left.source.empty() && !right.source.empty();
    return isPair ? element("div", "pair", left + right) : left + right;
}

Markup figureStrip(ProfileOrigin origin, std::string_view hardware,
                   const std::vector<Figure>& figures) {
    Markup strip = element(
        "div", {}, element("p", {}, tagOf(origin)) + element("div", "muted", text(hardware)));
    for (const auto& [caption, value, note] : figures) {
        strip += element("dl", {},
                         element("dt", {}, text(caption)) +
                             element("dd", {}, text(value) + element("small", {}, text(note))));
    }
    return element("section", fmt::format("figures {}", classOf(origin)), strip) + Markup{"\n"};
}

Markup table(const std::vector<std::string>& titles, const std::vector<std::vector<Markup>>& rows) {
    Markup head;
    for (const std::string& title : titles) {
        head += element("th", {}, text(title));
    }
    Markup body = element("tr", {}, head);
    for (const std::vector<Markup>& row : rows) {
        Markup cells;
        for (const Markup& cell : row) {
            cells += element("td", {}, cell);
        }
        body += element("tr", {}, cells);
    }
    return element("table", {}, body);
}

Markup listOfProblems(const std::vector<Diagnostic>& problems) {
    constexpr std::size_t kMostListed = 6;
    Markup list;
    for (const auto& [severity, field, message, remedy] :
         std::span(problems).first(std::min(problems.size(), kMostListed))) {
        const std::string words = fmt::format(": {}{}{}{} {}", field, field.empty() ? "" : ": ",
                                              message, message.ends_with('.') ? "" : ".", remedy);
        list += element("div", {},
                        element("b", nameOf(severity), text(nameOf(severity))) + text(words));
    }
    if (problems.size() > kMostListed) {
        list += element("div", "muted",
                        text(fmt::format("and {} more", problems.size() - kMostListed)));
    }
    return problems.empty() ? list : element("section", {}, list);
}

Markup legend(const std::vector<LegendEntry>& entries) {
    Markup list;
    for (const auto& [label, classes, isLine] : entries) {
        Drawing swatch;
        isLine ? swatch.line({0, 5}, {14, 5}, classes) : swatch.box({4, 0}, {10, 10}, classes);
        list += element("span", {}, swatch.finish({14, 10}, {}) + text(label));
    }
    return element("div", "legend muted", list);
}

void Drawing::box(Point corner, Point size, std::string_view classes, std::string_view tip) {
    m_shapes += fmt::format(
        R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">{}</rect>)",
        classes, corner.x, corner.y, std::max(size.x, 0.0), size.y,
        tip.empty() ? "" : element("title", {}, text(tip)).source);
}

void Drawing::line(Point from, Point to, std::string_view classes) {
    m_shapes += fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)",
                            classes, from.x, from.y, to.x, to.y);
}

void Drawing::path(const std::vector<Point>& points, std::string_view classes, bool isFilled) {
    m_shapes +=
        fmt::format(R"(<{} class="{}" points=")", isFilled ? "polygon" : "polyline", classes);
    for (const auto& [x, y] : points) {
        m_shapes += fmt::format("{:.1f},{:.1f} ", x, y);
    }
    m_shapes += "\"/>";
}

void Drawing::label(Point anchor, std::string_view plain, std::string_view classes) {
    constexpr double kMiddleToBaseline = 4;
    m_shapes += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", classes,
                            anchor.x, anchor.y + kMiddleToBaseline, text(plain).source);
}

Markup Drawing::finish(Point size, std::string_view description) const {
    const std::string role = description.empty() ? R"(aria-hidden="true")"
                                                 : fmt::format(R"(role="img" aria-label="{}")",
                                                               text(description).source);
    return {fmt::format(R"(<svg width="{:.0f}" height="{:.0f}" {}>{}</svg>)", size.x, size.y, role,
                        m_shapes)};
}

std::string page(std::string_view title, const Markup& body) {
    return fmt::format(R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
<title>{0}</title>
<style>
{1}</style>
</head>
<body>
<svg width="0" height="0" aria-hidden="true"><pattern id="hatch" width="5" height="5"
  patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><line x1="2" x2="2" y2="5"/></pattern></svg>
<h1>{0}</h1>
{2}
</body>
</html>
)html",
                       text(title).source, styleSheet(), body.source);
}

} // namespace weft::report
