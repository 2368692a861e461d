package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends one batch, halving what is refused until the records to blame stand alone. A record is to blame only if the
 * sink takes a later one and then refuses it again. Otherwise the sink is broken, and the record waits.
 */
final class BatchDelivery {
    private static final Logger log = LoggerFactory.getLogger(BatchDelivery.class);

    /** A sink that calls anything smaller too large is misconfigured. */
    private static final int LARGE = 16 << 10;

    /** By id, with the sink's answer. */
    final Map<Long, String> refused = new TreeMap<>();

    final List<Entry> taken = new ArrayList<>();

    /** Every record up to this one has been taken or set aside. */
    @Nullable
    Entry settled;

    /** How many of those that count as taken the sink has dropped. */
    long rejected;

    private final Sink sink;
    private final int mostSuspects;
    private final List<Entry> suspects = new ArrayList<>();
    private String lastAnswer = "";

    /** It gives up after {@code mostSuspects} refusals in a row. */
    BatchDelivery(Sink sink, int mostSuspects) {
        this.sink = sink;
        this.mostSuspects = mostSuspects;
    }

    void run(List<Entry> batch, int atOnce) throws IOException, InterruptedException {
        for (int first = 0, end = 1; first < batch.size(); first = end++) {
            while (end < Math.min(batch.size(), first + atOnce) && sink.goesWith(batch.get(first), batch.get(end))) {
                end++;
            }
            send(batch.subList(first, end));
        }
        if (!suspects.isEmpty()) {
            throw broken();
        }
    }

    private void send(List<Entry> batch) throws IOException, InterruptedException {
        Entry last = batch.get(batch.size() - 1);
        try {
            sink.send(batch);
        } catch (Sink.PartlyTaken partly) {
            if (partly.rejected >= batch.size()) {
                batch.forEach(entry -> refused.put(entry.id(), String.valueOf(partly.getMessage())));
                settled = suspects.isEmpty() ? last : settled;
                return;
            }
            rejected += partly.rejected;
            log.warn(
                    "A sink has dropped {} of the records {} to {}, and does not say which: {}",
                    partly.rejected,
                    batch.get(0).id(),
                    last.id(),
                    partly.getMessage());
        } catch (Sink.Refusal refusal) {
            lastAnswer = String.valueOf(refusal.getMessage());
            if (batch.size() > 1) {
                send(batch.subList(0, batch.size() / 2));
                send(batch.subList(batch.size() / 2, batch.size()));
            } else if (suspects.isEmpty()
                    && (refusal.ground == Sink.Ground.OF_RECORD
                            || (refusal.ground == Sink.Ground.TOO_LARGE && last.body().length > LARGE))) {
                refused.put(last.id(), lastAnswer);
                settled = last;
            } else if (suspects.add(last) && suspects.size() >= mostSuspects) {
                throw broken();
            }
            return;
        }
        taken.addAll(batch);
        for (Entry suspect : suspects) {
            try {
                sink.send(List.of(suspect));
                taken.add(suspect);
            } catch (Sink.Refusal | Sink.PartlyTaken again) {
                refused.put(suspect.id(), String.valueOf(again.getMessage()));
            }
        }
        suspects.clear();
        settled = last;
    }

    private IOException broken() {
        return new IOException(lastAnswer + "; it has taken no later record, so nothing is set aside");
    }
}
