package dev.watchkeeper.webhook;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * How much one webhook server takes on at once, scaled to the heap. A body is counted as it arrives, so a client that
 * only announces a large one holds nothing. Judging asks for room before each thing that it builds.
 */
final class Capacity {
    static final int PIECE = 64 << 10;
    private static final int HEAP_PER_THREAD = 4 << 20;
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(3);

    /** The body in one piece, an object's copy of it, and that object's strings. */
    private static final int COPIES = 4;

    /** There is no room: for now with the code 429, and for good with 413. */
    static final class Exceeded extends RuntimeException {
        private static final long serialVersionUID = 1L;
        final int code;

        private Exceeded(int code, String message) {
            super(message, null, false, false);
            this.code = code;
        }

        static Exceeded busy() {
            return new Exceeded(
                    429, "the webhook has no room for this review now; if that lasts, give it more heap or replicas");
        }
    }

    private final int threads;
    private final int longestBody;
    private final int judgedKib;
    private final Semaphore receivedKib;
    private final Semaphore judging;

    /** Hooks that ignore their interrupt keep their thread, and must not pile up. */
    private final Semaphore hooks;

    Capacity(long heapBytes) {
        long heap = Math.min(heapBytes, 16L << 30);
        threads = (int) Math.max(16, Math.min(256, heap / HEAP_PER_THREAD));
        // An admission holds two objects of at most 3 MiB; a conversion may hold a list.
        longestBody = (int) Math.min(32 << 20, heap / 16);
        receivedKib = new Semaphore((int) (heap / 6 / 1024));
        judgedKib = (int) (heap / 2 / 1024);
        judging = new Semaphore(judgedKib);
        hooks = new Semaphore(threads);
    }

    int threads() {
        return threads;
    }

    Exceeded tooLong() {
        return new Exceeded(
                413, "a review is at most 32 MiB, and a sixteenth of the heap: here " + (longestBody >> 10) + " KiB");
    }

    boolean isTooLong(long length) {
        return length > longestBody;
    }

    /** One review's body, which counts until it is closed. */
    final class Body implements AutoCloseable {
        private final List<byte[]> pieces = new ArrayList<>();
        private int length;
        private int heldKib;

        void receive(InputStream in, Runnable onPiece) throws IOException {
            for (byte[] piece = in.readNBytes(PIECE); piece.length > 0; piece = in.readNBytes(PIECE)) {
                length += piece.length;
                if (isTooLong(length)) {
                    throw tooLong();
                }
                if (!receivedKib.tryAcquire(piece.length >> 10)) {
                    throw Exceeded.busy();
                }
                heldKib += piece.length >> 10;
                pieces.add(piece);
                onPiece.run();
            }
        }

        /** Waits briefly for room to judge this body. */
        Room awaitTurn() {
            acquire(hooks, 1, LONGEST_WAIT.dividedBy(10));
            var room = new Room();
            try {
                room.reserve((long) COPIES * length);
                return room;
            } catch (Exceeded e) {
                room.close();
                throw e;
            }
        }

        RawJson take() {
            ByteBuffer whole = ByteBuffer.allocate(length);
            pieces.forEach(whole::put);
            close();
            return new RawJson(whole.array());
        }

        @Override
        public void close() {
            pieces.clear();
            receivedKib.release(heldKib);
            heldKib = 0;
        }
    }

    /** The heap that one review may use. */
    final class Room implements AutoCloseable {
        private final AtomicInteger heldKib = new AtomicInteger();

        void reserve(long bytes) {
            long kib = bytes >> 10;
            if (heldKib.get() + kib > judgedKib) {
                throw new Exceeded(
                        413,
                        "this review would take " + ((heldKib.get() + kib) >> 10)
                                + " MiB, which is more than half of the webhook's heap");
            }
            acquire(judging, (int) kib, LONGEST_WAIT);
            heldKib.addAndGet((int) kib);
        }

        /** For things that are held one after another, each some times over: only the largest so far counts. */
        LongConsumer forLargest(int copies) {
            var largest = new AtomicLong();
            return bytes -> reserve(copies * Math.max(0, bytes - largest.getAndAccumulate(bytes, Math::max)));
        }

        @Override
        public void close() {
            judging.release(heldKib.getAndSet(0));
            hooks.release();
        }
    }

    private static void acquire(Semaphore permits, int count, Duration patience) {
        try {
            if (permits.tryAcquire(count, patience.toMillis(), MILLISECONDS)) {
                return;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        throw Exceeded.busy();
    }

    Body newBody() {
        return new Body();
    }
}
