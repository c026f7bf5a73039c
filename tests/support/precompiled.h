#pragma once

// The libraries' headers that most suites include. Parsing them is half of a suite's build.

// The core has members named `emit`.
#ifndef QT_NO_KEYWORDS
#define QT_NO_KEYWORDS
#endif

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#ifdef QT_WIDGETS_LIB
#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QLabel>
#include <QMainWindow>
#include <QMenu>
#include <QPushButton>
#endif

#include <filesystem>
#include <fstream>
#include <random>
#include <set>
