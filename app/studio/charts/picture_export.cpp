#include "app/studio/charts/picture_export.h"

#include "app/studio/charts/clipping_device.h"
#include "app/studio/look/text.h"
#include "app/studio/look/theme.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/picture.h"
#include "app/studio/window/prompts.h"
#include "core/base/files.h"

#include <QAbstractButton>
#include <QAbstractSlider>
#include <QAction>
#include <QBuffer>
#include <QFileDialog>
#include <QPainter>
#include <QSvgGenerator>

namespace weft::studio {
namespace {

constexpr int kPngScale = 2;
constexpr int kFooterHeight = 22;

bool isControl(const QWidget* widget) {
    return qobject_cast<const QAbstractButton*>(widget) != nullptr ||
           qobject_cast<const QAbstractSlider*>(widget) != nullptr ||
           widget->property("look") == "segment";
}

void renderWithoutControls(QPainter& painter, QWidget& widget, QPoint origin) {
    widget.render(&painter, origin, {}, {});
    for (QWidget* child : widget.findChildren<QWidget*>(Qt::FindDirectChildrenOnly)) {
        if (child->isVisibleTo(&widget) && !child->isWindow() && !isControl(child)) {
            renderWithoutControls(painter, *child, origin + child->pos());
        }
    }
}

/// What the page around it would have said.
QString footerOf(QWidget& whole) {
    QStringList sources;
    QWidgetList widgets = whole.findChildren<QWidget*>();
    widgets << &whole;
    for (const QWidget* widget : std::as_const(widgets)) {
        const auto* picture = dynamic_cast<const Picture*>(widget);
        if (picture != nullptr && (picture == &whole || picture->isVisibleTo(&whole))) {
            sources << picture->source();
        }
    }
    sources.removeAll(QString());
    sources.removeDuplicates();
    return sources.join("; ");
}

QRect frameOf(QWidget& picture) {
    return picture.rect().adjusted(0, 0, 0, footerOf(picture).isEmpty() ? 0 : kFooterHeight);
}

void renderOn(QPaintDevice& device, QWidget& picture) {
    QPainter painter(&device);
    painter.fillRect(frameOf(picture), theme().surface);
    renderWithoutControls(painter, picture, {});
    drawLine(painter, QRectF(11, picture.height(), picture.width() - 22, kFooterHeight),
             footerOf(picture), {.alignment = Qt::AlignRight});
}

QByteArray pngOf(QWidget& picture) {
    QImage image(frameOf(picture).size() * kPngScale, QImage::Format_RGB32);
    image.setDevicePixelRatio(kPngScale);
    renderOn(image, picture);
    QBuffer png;
    image.save(&png, "PNG");
    return png.data();
}

QByteArray svgOf(QWidget& picture) {
    QBuffer svg;
    QSvgGenerator generator;
    generator.setOutputDevice(&svg);
    generator.setSize(frameOf(picture).size());
    generator.setViewBox(frameOf(picture));
    generator.setResolution(picture.logicalDpiX());
    generator.setTitle("Weft");
    generator.setDescription({});
    {
        QPainter painter(&generator);
        ClippingDevice clipping(painter);
        renderOn(clipping, picture);
    }
    QByteArray text = svg.data();
    // The generator leaves a gradient's spread out.
    if (!text.contains("spreadMethod=\"")) {
        text.replace("<linearGradient ", "<linearGradient spreadMethod=\"repeat\" ");
    }
    // Whoever opens the file may lack the studio's typeface.
    const QByteArray family = "font-family=\"" + fontOf(TextStyle::Body).family().toUtf8();
    return text.replace(family + '"', family + ", sans-serif\"");
}

QWidget* cardAround(QWidget* picture) {
    for (QWidget* outer = picture; outer != nullptr; outer = outer->parentWidget()) {
        if (dynamic_cast<Card*>(outer) != nullptr) {
            return outer;
        }
    }
    return picture;
}

void askAndExport(QWidget* picture, const QString& stem) {
    QFileDialog dialog(picture, QObject::tr("Export the picture"));
    dialog.setNameFilters({QObject::tr("PNG image (*.png)"), QObject::tr("SVG drawing (*.svg)")});
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("png");
    dialog.selectFile(stem);
    QObject::connect(&dialog, &QFileDialog::filterSelected, [&dialog](const QString& filter) {
        dialog.setDefaultSuffix(filter.section('.', -1).chopped(1));
    });
    if (dialog.exec() != QDialog::Accepted) {
        return;
    }
    try {
        exportPicture(*cardAround(picture), toPath(dialog.selectedFiles().constFirst()));
    } catch (const std::runtime_error& error) {
        showFailure(picture, QObject::tr("The picture was not exported."), explain(error));
    }
}

} // namespace

void exportPicture(QWidget& picture, const std::filesystem::path& file) {
    const QString suffix = pathText(file.extension()).toLower();
    if (suffix != ".png" && suffix != ".svg") {
        throw InputError(file.filename().string() + " is named as neither a PNG nor an SVG file",
                         "End the name in .png or .svg.");
    }
    writeAtomically(file, (suffix == ".png" ? pngOf(picture) : svgOf(picture)).toStdString());
}

QAction* offerExport(QWidget* picture, const QString& stem) {
    auto* action = new QAction(QObject::tr("Export picture…"), picture);
    action->setShortcut(QKeySequence("Ctrl+Shift+E"));
    action->setShortcutContext(Qt::WidgetShortcut);
    QObject::connect(action, &QAction::triggered, picture,
                     [picture, stem] { askAndExport(picture, stem); });
    picture->addAction(action);
    picture->setContextMenuPolicy(Qt::ActionsContextMenu);
    if (picture->focusPolicy() == Qt::NoFocus) {
        picture->setFocusPolicy(Qt::StrongFocus);
    }
    return action;
}

} // namespace weft::studio
