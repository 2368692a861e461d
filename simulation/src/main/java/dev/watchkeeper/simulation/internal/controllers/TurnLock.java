package dev.watchkeeper.simulation.internal.controllers;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Date;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** A reentrant lock whose waiters give the turn away. */
final class TurnLock implements Lock {
    private final Turns turns;
    private final List<Turns.Wait> queued = new ArrayList<>();
    private @Nullable Thread owner;
    private int holds;

    TurnLock(Turns turns) {
        this.turns = turns;
    }

    @Override
    public boolean tryLock() {
        if (owner != null && !owner.equals(Thread.currentThread())) {
            return false;
        }
        owner = Thread.currentThread();
        holds++;
        return true;
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
        while (!tryLock()) {
            Turns.Wait wait = turns.newWait();
            queued.add(wait);
            wait.block();
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
        }
    }

    @Override
    public void lock() {
        try {
            lockInterruptibly();
        } catch (InterruptedException e) {
            lock();
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void unlock() {
        if (--holds == 0) {
            owner = null;
            queued.forEach(wait -> wait.wakeAfter(0));
            queued.clear();
        }
    }

    @Override
    public boolean tryLock(long time, TimeUnit unit) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Condition newCondition() {
        return new Condition() {
            private final Deque<Turns.Wait> waiting = new ArrayDeque<>();

            @Override
            public long awaitNanos(long nanos) throws InterruptedException {
                long until = turns.now() + nanos;
                int held = holds;
                Turns.Wait wait = turns.newWait();
                waiting.add(wait);
                wait.wakeAfter(nanos);
                holds = 1;
                unlock();
                wait.block();
                waiting.remove(wait);
                lock();
                holds = held;
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                return until - turns.now();
            }

            @Override
            @SuppressWarnings("WaitNotInLoop") // Its caller loops.
            public void await() throws InterruptedException {
                awaitNanos(Long.MAX_VALUE / 4);
            }

            @Override
            public void signal() {
                if (!waiting.isEmpty()) {
                    waiting.remove().wakeAfter(0);
                }
            }

            @Override
            public void signalAll() {
                while (!waiting.isEmpty()) {
                    signal();
                }
            }

            @Override
            public void awaitUninterruptibly() {
                throw new UnsupportedOperationException();
            }

            @Override
            public boolean await(long time, TimeUnit unit) {
                throw new UnsupportedOperationException();
            }

            @Override
            public boolean awaitUntil(Date deadline) {
                throw new UnsupportedOperationException();
            }
        };
    }
}
