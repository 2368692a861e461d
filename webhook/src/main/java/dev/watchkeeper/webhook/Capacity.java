package dev.watchkeeper.webhook;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;

/**
 * How much one webhook server takes on at once, scaled to the heap. A body is counted as it arrives, so a client that
 * only announces a large one holds nothing. Judging takes many times a body's size, so that has a smaller budget.
 */
final class Capacity {
    static final int PIECE = 64 << 10;
    private static final int HEAP_PER_THREAD = 4 << 20;
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(3);

    /** The server is full. */
    static final class Exceeded extends Exception {
        private static final long serialVersionUID = 1L;

        Exceeded() {
            super("the webhook is too busy", null, false, false);
        }
    }

    private final int threads;
    private final int judgedKib;
    private final Semaphore receivedKib;
    private final Semaphore judging;

    /** Hooks that ignore their interrupt keep their thread, and must not pile up. */
    private final Semaphore hooks;

    Capacity(long heapBytes) {
        long heap = Math.min(heapBytes, 16L << 30);
        threads = (int) Math.max(16, Math.min(256, heap / HEAP_PER_THREAD));
        receivedKib = new Semaphore((int) (heap / 4 / 1024));
        judgedKib = (int) (heap / 64 / 1024);
        judging = new Semaphore(judgedKib);
        hooks = new Semaphore(threads);
    }

    int threads() {
        return threads;
    }

    /** One review's body, which counts until it is closed. */
    final class Body implements AutoCloseable {
        private final List<byte[]> pieces = new ArrayList<>();
        private int length;
        private int heldKib;

        /** Reads one byte past {@code limit} at most. */
        void receive(InputStream in, int limit, Runnable onPiece) throws IOException, Exceeded {
            for (byte[] piece = in.readNBytes(PIECE);
                    piece.length > 0 && length <= limit;
                    piece = in.readNBytes(PIECE)) {
                if (!receivedKib.tryAcquire(piece.length >> 10)) {
                    throw new Exceeded();
                }
                heldKib += piece.length >> 10;
                length += piece.length;
                pieces.add(piece);
                onPiece.run();
            }
        }

        int length() {
            return length;
        }

        InputStream content() {
            return new SequenceInputStream(Collections.enumeration(
                    pieces.stream().map(ByteArrayInputStream::new).toList()));
        }

        /** Waits briefly for room to judge this body. The result gives that room back. A huge body is judged alone. */
        Runnable awaitTurn() throws Exceeded, InterruptedException {
            int kib = Math.min(judgedKib, length >> 10);
            if (!hooks.tryAcquire(LONGEST_WAIT.toMillis() / 10, MILLISECONDS)) {
                throw new Exceeded();
            }
            boolean admitted = false;
            try {
                admitted = judging.tryAcquire(kib, LONGEST_WAIT.toMillis(), MILLISECONDS);
            } finally {
                hooks.release(admitted ? 0 : 1);
            }
            if (!admitted) {
                throw new Exceeded();
            }
            return () -> {
                judging.release(kib);
                hooks.release();
            };
        }

        @Override
        public void close() {
            pieces.clear();
            receivedKib.release(heldKib);
            heldKib = 0;
        }
    }

    Body newBody() {
        return new Body();
    }
}
