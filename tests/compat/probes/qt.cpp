// Qt: runs an event loop, and encodes an image with a plugin
// debian: qtbase5-dev
// pkg-config: Qt5Gui
// answer: JFIF

#include <QBuffer>
#include <QCoreApplication>
#include <QImage>
#include <QTimer>

#include "probe.h"

const char* probe() {
  int count = 0;
  QCoreApplication application(count, nullptr);
  QTimer::singleShot(10, QCoreApplication::quit);
  REQUIRE(QCoreApplication::exec() == 0);
  QImage image(8, 8, QImage::Format_RGB32);
  image.fill(Qt::red);
  QBuffer file;
  REQUIRE(image.save(&file, "JPEG"));
  return answer("%s", file.data().constData() + 6);
}
