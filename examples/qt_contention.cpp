// A Qt 5 program whose workers, deep in their stacks, queue for one QMutex. It is slow because
// `Catalogue::rebuildIndex` keeps the lock while it works. With --fixed, it works outside the lock.
// With --window, it lays out a frame at a time from an event loop, which freezes once.
#include <QtCore/QCoreApplication>
#include <QtCore/QElapsedTimer>
#include <QtCore/QMutex>
#include <QtCore/QThread>
#include <QtCore/QTimer>
#include <QtCore/QVector>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>

QMutex catalogueLock;

class Catalogue {
 public:
  [[gnu::noinline]] bool contains(unsigned key) const {
    const QMutexLocker locked(&catalogueLock);
    return std::binary_search(index_.begin(), index_.end(), key);
  }

  [[gnu::noinline]] void rebuildIndex(unsigned seed) {
    const QMutexLocker locked(&catalogueLock);
    index_ = sortedKeys(seed);
  }

  [[gnu::noinline]] void importAll() {
    const QMutexLocker locked(&catalogueLock);
    for (unsigned seed = 1; seed <= 50; ++seed) index_ = sortedKeys(seed);
  }

  [[gnu::noinline]] void rebuildIndexOutsideLock(unsigned seed) {
    QVector<unsigned> fresh = sortedKeys(seed);
    const QMutexLocker locked(&catalogueLock);
    index_.swap(fresh);
  }

 private:
  static QVector<unsigned> sortedKeys(unsigned seed) {
    QVector<unsigned> keys(100'000);
    std::generate(keys.begin(), keys.end(), std::minstd_rand(seed));
    std::sort(keys.begin(), keys.end());
    return keys;
  }

  QVector<unsigned> index_;
};

// Stands for a widget tree or a document: the lookups happen forty calls down.
[[gnu::noinline]] unsigned layOut(const Catalogue& catalogue, int depth, unsigned key) {
  if (depth == 0) {
    std::minstd_rand measure(key);
    measure.discard(5000);
    return catalogue.contains(static_cast<unsigned>(measure())) ? 1 : 0;
  }
  const volatile unsigned found = layOut(catalogue, depth - 1, key);
  return found;
}

int showWindow(int argc, char** argv) {
  const QCoreApplication application(argc, argv);
  Catalogue catalogue;
  const std::unique_ptr<QThread> importer(QThread::create([&] { catalogue.importAll(); }));
  importer->setObjectName("importer");
  QTimer frames;
  unsigned frame = 0;
  QObject::connect(&frames, &QTimer::timeout, [&] {
    for (unsigned row = 1; row <= 50; ++row) layOut(catalogue, 40, row);
    if (++frame == 30) importer->start();
    if (frame == 80) QCoreApplication::quit();
  });
  frames.start(16);
  QCoreApplication::exec();
  return importer->wait() ? 0 : 1;
}

int main(int argc, char** argv) {
  if (argc > 1 && std::strcmp(argv[1], "--window") == 0) return showWindow(argc, argv);
  const bool fixed = argc > 1 && std::strcmp(argv[1], "--fixed") == 0;
  Catalogue catalogue;
  QElapsedTimer timer;
  timer.start();
  const std::unique_ptr<QThread> indexer(QThread::create([&] {
    for (unsigned round = 1; round <= 100; ++round) {
      fixed ? catalogue.rebuildIndexOutsideLock(round) : catalogue.rebuildIndex(round);
      QThread::usleep(500);
    }
  }));
  indexer->setObjectName("indexer");
  indexer->start();
  for (unsigned key = 1; key <= 30'000; ++key) layOut(catalogue, 40, key);
  indexer->wait();
  std::printf("%.3f s\n", static_cast<double>(timer.nsecsElapsed()) / 1e9);
}
