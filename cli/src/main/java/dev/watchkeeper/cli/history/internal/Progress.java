package dev.watchkeeper.cli.history.internal;

import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** Says every two seconds how far a long answer has come. It is silent while a pager holds the answer up. */
public final class Progress implements BiConsumer<Long, Long> {
    private long lastPage = System.nanoTime();
    private long busy;

    @Override
    public void accept(Long done, Long all) {
        long took = System.nanoTime() - lastPage;
        lastPage += took;
        busy = took < TimeUnit.MILLISECONDS.toNanos(500) ? busy + took : 0;
        if (busy > TimeUnit.SECONDS.toNanos(2)) {
            busy = 0;
            System.err.printf(Locale.ROOT, "Read %,d of %,d records...%n", done, all);
        }
    }
}
