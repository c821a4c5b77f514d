// A QMutex that `holding_function` keeps for 30 ms at a time while `waiting_function` wants it, and
// a worker that idles on a QWaitCondition all the while.
#include <QtCore/QMutex>
#include <QtCore/QSemaphore>
#include <QtCore/QThread>
#include <QtCore/QWaitCondition>
#include <memory>

#include "work.h"

constexpr int kRounds = 12;
QMutex model_lock;
QSemaphore is_held, was_taken;

KEPT_APART void holding_function() {
  const QMutexLocker locker(&model_lock);
  is_held.release();
  burn(0.03);
}

KEPT_APART void waiting_function() { const QMutexLocker locker(&model_lock); }

int main() {
  QMutex queue_lock;
  QWaitCondition has_work;
  bool is_over = false;
  const std::unique_ptr<QThread> idler(QThread::create([&] {
    const QMutexLocker locker(&queue_lock);
    while (!is_over) has_work.wait(&queue_lock);
  }));
  const std::unique_ptr<QThread> holder(QThread::create([] {
    for (int round = 0; round < kRounds; ++round) {
      holding_function();
      was_taken.acquire();
    }
  }));
  idler->start();
  holder->start();
  for (int round = 0; round < kRounds; ++round) {
    is_held.acquire();
    waiting_function();
    was_taken.release();
  }
  queue_lock.lock();
  is_over = true;
  queue_lock.unlock();
  has_work.wakeAll();
  return holder->wait() && idler->wait() ? 0 : 1;
}
