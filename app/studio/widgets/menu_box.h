#pragma once

#include <QComboBox>

namespace weft::studio {

/// A drop-down list in the studio's look.
class MenuBox : public QComboBox {
public:
    explicit MenuBox(const QString& name);

private:
    void wheelEvent(QWheelEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
};

} // namespace weft::studio
