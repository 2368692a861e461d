package dev.watchkeeper.recorder.internal.sink;

import dev.watchkeeper.recorder.internal.journal.Entry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Sends one batch, halving what is refused until the records to blame stand alone. A record is to blame only if the
 * sink takes a later one and then refuses it again. Otherwise the sink is broken, and the record waits.
 */
final class BatchDelivery {
    /** A sink that calls anything smaller too large is misconfigured. */
    private static final int LARGE = 16 << 10;

    /** By id, with the sink's answer. */
    final Map<Long, String> refused = new TreeMap<>();

    final List<Entry> taken = new ArrayList<>();

    /** Every record up to this one has been taken or set aside. */
    @Nullable
    Entry settled;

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
        for (int first = 0; first < batch.size(); first += atOnce) {
            send(batch.subList(first, Math.min(batch.size(), first + atOnce)));
        }
        if (!suspects.isEmpty()) {
            throw broken();
        }
    }

    private void send(List<Entry> batch) throws IOException, InterruptedException {
        Entry last = batch.get(batch.size() - 1);
        try {
            sink.send(batch);
        } catch (Sink.Refusal refusal) {
            lastAnswer = String.valueOf(refusal.getMessage());
            if (batch.size() > 1) {
                send(batch.subList(0, batch.size() / 2));
                send(batch.subList(batch.size() / 2, batch.size()));
            } else if (refusal.tooLarge && last.body().length > LARGE && suspects.isEmpty()) {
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
            } catch (Sink.Refusal again) {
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
