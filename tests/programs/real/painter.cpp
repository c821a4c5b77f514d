// A Qt program: widgets painted off screen, a pool of threads, a timer and a child process.
#include <QtCore/QCryptographicHash>
#include <QtCore/QProcess>
#include <QtCore/QThreadPool>
#include <QtCore/QTimer>
#include <QtWidgets/QApplication>
#include <QtWidgets/QTextEdit>
#include <atomic>
#include <cstdio>

int main(int count, char** words) {
  QApplication application(count, words);
  QTextEdit editor;
  std::atomic<int> sum = 0;
  int frames = 0;
  QTimer timer;
  QObject::connect(&timer, &QTimer::timeout, [&] {
    editor.append(QString("<b>line</b> %1").arg(frames));
    const QImage image = editor.grab().toImage();
    QThreadPool::globalInstance()->start([&sum, image] {
      const QByteArray bytes(reinterpret_cast<const char*>(image.bits()), image.sizeInBytes());
      // For longer than a tick, so that one is sure to fall in it.
      for (int round = 0; round < 8; ++round)
        sum += QCryptographicHash::hash(bytes, QCryptographicHash::Md5)[0];
    });
    // A frame takes about 0.2 ms, so some 25 samples fall in the event loop at 250 Hz.
    if (++frames == 500) QApplication::quit();
  });
  timer.start(0);
  QApplication::exec();
  QThreadPool::globalInstance()->waitForDone();
  printf("%d %d\n", sum.load(), QProcess::execute("true", {}));
}
