package dev.watchkeeper.cli.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cli.io.internal.Output;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** Runs a manager for a command that prints, until the command is done, its reader has gone, or it is told to stop. */
final class Session {
    private static final Duration REFUSAL_GRACE = Duration.ofSeconds(3);

    interface Printing {
        void print() throws IOException;
    }

    private final Manager manager;
    private final CountDownLatch over = new CountDownLatch(1);
    private volatile @Nullable String failure;

    Session(Manager manager) {
        this.manager = manager;
    }

    /**
     * Prints unless the session is over. What was not printed must not be acknowledged, so then it waits to be stopped.
     */
    void write(Printing printing) throws InterruptedException {
        try {
            if (over.getCount() > 0) {
                printing.print();
                return;
            }
        } catch (IOException e) {
            failure = "cannot write the output: " + e.getMessage();
            finish();
        }
        Thread.sleep(Long.MAX_VALUE);
    }

    void finish() {
        over.countDown();
    }

    /** With {@code impatient}, a watch that is forbidden ends the command instead of waiting for permission. */
    int run(boolean impatient) {
        var closer = new Thread(() -> {
            try {
                while (!over.await(REFUSAL_GRACE.toMillis(), MILLISECONDS)) {
                    manager.findings().stream()
                            .filter(finding -> impatient && finding.code().matches("forbidden-watch|missing-kind"))
                            .findFirst()
                            .ifPresent(finding -> {
                                failure = finding.evidence();
                                finish();
                            });
                }
                manager.close();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
        closer.setDaemon(true);
        closer.start();
        manager.run();
        if (failure != null && !Output.isReaderGone(failure)) {
            throw new IllegalStateException(failure);
        }
        return 0;
    }
}
