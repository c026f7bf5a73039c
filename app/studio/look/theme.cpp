#include "app/studio/look/theme.h"

#include "app/studio/look/style_sheet.h"
#include "core/base/diagnostic.h"
#include "core/report/palette.h"

#include <QApplication>
#include <QPalette>
#include <QToolTip>

#include <atomic>

namespace weft::studio {
namespace {

constexpr QColor rgb(int hex) {
    return {hex >> 16, (hex >> 8) & 0xff, hex & 0xff};
}

constexpr Theme themeOf(ColorScheme scheme, const palette::Scheme& colors) {
    return {.scheme = scheme,
            .window = rgb(colors.window),
            .surface = rgb(colors.surface),
            .inset = rgb(colors.inset),
            .border = rgb(colors.border),
            .ink = rgb(colors.ink),
            .mutedInk = rgb(colors.mutedInk),
            .faintInk = rgb(colors.faintInk),
            .accent = rgb(colors.accent),
            .onAccent = rgb(colors.onAccent),
            .measured = rgb(colors.measured),
            .error = rgb(colors.error),
            .warning = rgb(colors.warning)};
}

constexpr Theme kLight = themeOf(ColorScheme::Light, palette::kLight);
constexpr Theme kDark = themeOf(ColorScheme::Dark, palette::kDark);

constexpr QColor kBlue = rgb(palette::kBlue);
constexpr QColor kSky = rgb(palette::kSky);
constexpr QColor kAmber = rgb(palette::kAmber);
constexpr QColor kStraw = rgb(palette::kStraw);
constexpr QColor kVermilion = rgb(palette::kVermilion);
constexpr QColor kTeal = rgb(palette::kTeal);
constexpr QColor kViolet = rgb(palette::kViolet);
constexpr QColor kRose = rgb(palette::kRose);
constexpr QColor kSlate = rgb(palette::kSlate);

/// Work off the UI thread asks for colours too.
std::atomic<const Theme*> currentTheme = &kLight;

QPalette paletteOf(const Theme& colors) {
    QPalette palette(colors.surface, colors.window);
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, colors.ink);
        palette.setColor(QPalette::Disabled, role, tint(colors.faintInk, 0.65, colors.surface));
    }
    palette.setColor(QPalette::Link, colors.accent);
    palette.setColor(QPalette::Base, colors.surface);
    palette.setColor(QPalette::AlternateBase, colors.inset);
    palette.setColor(QPalette::ToolTipBase, colors.surface);
    palette.setColor(QPalette::PlaceholderText, colors.faintInk);
    palette.setColor(QPalette::Highlight, colors.accent);
    palette.setColor(QPalette::HighlightedText, colors.onAccent);
    return palette;
}

QFont makeFont(int pixelSize, QFont::Weight weight, const char* family = "Inter") {
    QFont font(QStringList{family, "DejaVu Sans"});
    font.setPixelSize(pixelSize);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferVerticalHinting);
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    return font;
}

} // namespace

const Theme& theme() {
    return *currentTheme.load();
}

ColorScheme systemColorScheme() {
    static const QPalette desktop = QApplication::palette();
    const bool isDark = desktop.window().color().value() < desktop.windowText().color().value();
    return isDark ? ColorScheme::Dark : ColorScheme::Light;
}

void applyTheme(ColorScheme scheme) {
    currentTheme = scheme == ColorScheme::Dark ? &kDark : &kLight;
    if (qApp->styleSheet().isEmpty()) {
        // It must see the desktop's palette before that is replaced.
        systemColorScheme();
        QApplication::setStyle("Fusion");
        QApplication::setFont(fontOf(TextStyle::Body));
    }
    // To change a style sheet polishes a widget once for each of its ancestors. To set one does
    // not.
    qApp->setStyleSheet({});
    QApplication::setPalette(paletteOf(theme()));
    qApp->setStyleSheet(styleSheetOf(theme()));
    QToolTip::setFont(makeFont(12, QFont::Normal));
}

QColor colorOf(Axis axis) {
    constexpr EnumArray<Axis, QColor> kColors{{kVermilion, kStraw, kViolet, kTeal, kRose}};
    return kColors[axis];
}

QColor colorOf(Activity activity) {
    switch (activity) {
    case Activity::Forward:
        return kSky;
    case Activity::InputGradient:
    case Activity::Backward:
        return kAmber;
    case Activity::WeightGradient:
        return kStraw;
    case Activity::SendActivation:
    case Activity::SendGradient:
        return colorOf(Axis::Pipeline);
    case Activity::ReceiveActivation:
    case Activity::ReceiveGradient:
        // Pale, since a receive is mostly a wait.
        return tint(colorOf(Axis::Pipeline), 0.35);
    case Activity::Reduce:
        return colorOf(Axis::Data);
    case Activity::Gather:
        return tint(colorOf(Axis::Data), 0.55);
    case Activity::Update:
        break;
    }
    return kRose;
}

QColor colorOf(MemoryCategory category) {
    constexpr EnumArray<MemoryCategory, QColor> kColors{
        {kBlue, kSky, kSlate, kTeal, kAmber, kRose}};
    return kColors[category];
}

QColor colorOf(Severity severity) {
    const EnumArray<Severity, QColor> colors{{theme().error, theme().warning, theme().accent}};
    return colors[severity];
}

QColor seriesColor(int index) {
    constexpr std::array kColors{kBlue, kAmber, kTeal, kRose, kVermilion, kSky, kStraw, kSlate};
    return kColors[static_cast<std::size_t>(index) % kColors.size()];
}

QColor tint(const QColor& color, double share, const QColor& background) {
    const auto mix = [share](int over, int under) {
        return qRound(under + share * (over - under));
    };
    return {mix(color.red(), background.red()), mix(color.green(), background.green()),
            mix(color.blue(), background.blue())};
}

QFont fontOf(TextStyle style) {
    static const std::array kFonts{
        makeFont(13, QFont::Normal), makeFont(13, QFont::DemiBold),
        makeFont(11, QFont::Normal), makeFont(11, QFont::DemiBold),
        makeFont(9, QFont::Medium),  makeFont(19, QFont::DemiBold),
        makeFont(30, QFont::Bold),   makeFont(11, QFont::Normal, "DejaVu Sans Mono"),
    };
    return kFonts[static_cast<std::size_t>(style)];
}

} // namespace weft::studio
