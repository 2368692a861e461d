package dev.watchkeeper.simulation.internal.controllers;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.PriorityQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Simulated time for code that blocks. One thread has the turn, and runs whatever is due next. When that has to wait,
 * it keeps its thread, and the turn passes on. So the order of everything follows from the agenda, and nothing sleeps.
 */
final class Turns {
    /** Something to run, or a wait to end. */
    private record Due(
            long at,
            long order,
            @Nullable Runnable action,
            @Nullable Wait ends) implements Comparable<Due> {
        @Override
        public int compareTo(Due other) {
            return at != other.at ? Long.compare(at, other.at) : Long.compare(order, other.order);
        }
    }

    /** One wait of one thread. Whatever wakes it first ends it. */
    final class Wait {
        private final Carrier carrier = (Carrier) Thread.currentThread();
        private boolean over;

        void wakeAfter(long nanos) {
            agenda.add(new Due(now + Math.min(nanos, Long.MAX_VALUE / 4), scheduled++, null, this));
        }

        /** Gives the turn away until this is woken, or the thread is interrupted. The interrupt stays set. */
        void block() {
            if (!carrier.isInterrupted()) {
                carrier.waiting = this;
                blocked++;
                passTurn(carrier, false);
                blocked--;
                carrier.waiting = null;
                carrier.deliverInterrupt();
            }
            over = true;
        }
    }

    private final class Carrier extends Thread {
        volatile boolean hasTurn;

        @Nullable
        Wait waiting;

        private boolean interruptIsDue;

        Carrier() {
            setDaemon(true);
        }

        @Override
        public void run() {
            awaitTurn();
            while (true) {
                Due next = agenda.peek();
                if (next != null && next.action() != null && !stopped) {
                    now = agenda.remove().at();
                    try {
                        next.action().run();
                    } catch (RuntimeException | Error e) {
                        onFailure.accept(e);
                    }
                    Thread.interrupted();
                } else {
                    passTurn(this, true);
                }
            }
        }

        void awaitTurn() {
            while (!hasTurn) {
                LockSupport.park();
            }
            hasTurn = false;
        }

        /** A thread that is parked gets its interrupt only with the turn. */
        @Override
        public void interrupt() {
            if (waiting == null) {
                super.interrupt();
            } else {
                interruptIsDue = true;
                waiting.wakeAfter(0);
            }
        }

        void deliverInterrupt() {
            if (interruptIsDue) {
                interruptIsDue = false;
                super.interrupt();
            }
        }
    }

    private final PriorityQueue<Due> agenda = new PriorityQueue<>();
    private final Deque<Carrier> idle = new ArrayDeque<>();
    private final Semaphore ended = new Semaphore(0);
    private Consumer<Throwable> onFailure = failure -> {};
    private long now;
    private long scheduled;
    private int blocked;
    private boolean stopped;

    long now() {
        return now;
    }

    void after(long nanos, Runnable action) {
        agenda.add(new Due(now + nanos, scheduled++, action, null));
    }

    Wait newWait() {
        return new Wait();
    }

    /**
     * Runs a script, and all that it starts, from time zero. Returns how many threads were still waiting at its end.
     */
    int run(Runnable script, Consumer<Throwable> failures) {
        agenda.clear();
        now = 0;
        blocked = 0;
        stopped = false;
        onFailure = failures;
        after(0, () -> {
            try {
                script.run();
            } finally {
                stopped = true;
            }
        });
        wake(spare());
        ended.acquireUninterruptibly();
        return blocked;
    }

    /** A thread that is waiting runs nothing else, or what it runs would have to end before it could go on. */
    private void passTurn(Carrier self, boolean free) {
        Due next = agenda.peek();
        while (next != null && next.ends() != null && next.ends().over) {
            agenda.remove();
            next = agenda.peek();
        }
        Carrier heir = null;
        if (next != null && !stopped) {
            if (next.ends() != null) {
                now = agenda.remove().at();
                next.ends().over = true;
            }
            heir = next.ends() != null ? next.ends().carrier : free ? self : spare();
        }
        if (!self.equals(heir)) {
            if (free) {
                idle.push(self);
            }
            if (heir == null) {
                ended.release();
            } else {
                wake(heir);
            }
            self.awaitTurn();
        }
    }

    private Carrier spare() {
        Carrier carrier = idle.poll();
        if (carrier == null) {
            carrier = new Carrier();
            carrier.start();
        }
        return carrier;
    }

    private static void wake(Carrier carrier) {
        carrier.hasTurn = true;
        LockSupport.unpark(carrier);
    }
}
