package dev.watchkeeper.client.internal.write;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.watchkeeper.client.internal.state.Target;
import dev.watchkeeper.transport.ApiException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one reconcile has done through its clients. A reconciler may use them from several threads. */
public final class RequestLog {
    private static final int MOST_WARNINGS = 16;
    private static final int MOST_RECORDS = 32;

    @GuardedBy("this")
    private long apiNanos;

    @GuardedBy("this")
    private long writes;

    @GuardedBy("this")
    private final List<WriteRecord> records = new ArrayList<>(0);

    @GuardedBy("this")
    private long skipped;

    @GuardedBy("this")
    private Map<String, Set<Target.Id>> keptInMembers = Map.of();

    @GuardedBy("this")
    private final Set<Target.Id> kept = new HashSet<>();

    @GuardedBy("this")
    private final List<String> warnings = new ArrayList<>(0);

    @GuardedBy("this")
    private final List<String> deletions = new ArrayList<>(0);

    private volatile @Nullable ApiException failedRead;

    /** For one turn in a member cluster. It knows what this reconcile's earlier turns there have written. */
    public RequestLog forMember(String member) {
        var turn = new RequestLog();
        keptIn(member).forEach(turn::keep);
        return turn;
    }

    private synchronized Set<Target.Id> keptIn(String member) {
        return keptInMembers.getOrDefault(member, Set.of());
    }

    private synchronized Set<Target.Id> kept() {
        return Set.copyOf(kept);
    }

    /** Takes in what that turn has done. */
    public void include(RequestLog other, String member) {
        long nanos = other.apiNanos();
        long unsent = other.skipped();
        Set<Target.Id> written = other.kept();
        other.warnings().forEach(this::warned);
        other.deletions().forEach(this::deleted);
        other.failedRead().ifPresent(this::readFailed);
        other.records()
                .forEach(write -> wrote(
                        new WriteRecord(write.verb(), write.target() + "@" + member, write.code(), write.fields())));
        synchronized (this) {
            apiNanos += nanos;
            skipped += unsent;
            if (keptInMembers.isEmpty()) {
                keptInMembers = new HashMap<>();
            }
            keptInMembers.put(member, written);
        }
    }

    void readFailed(ApiException cause) {
        failedRead = cause;
    }

    /** The last live read that has failed, even if the reconciler has caught that. */
    public Optional<ApiException> failedRead() {
        return Optional.ofNullable(failedRead);
    }

    public synchronized long apiNanos() {
        return apiNanos;
    }

    /** The first of the writes that were sent, accepted or not. */
    public synchronized List<WriteRecord> records() {
        return List.copyOf(records);
    }

    /** Those that the server has accepted. */
    public synchronized long writes() {
        return writes;
    }

    public synchronized long skipped() {
        return skipped;
    }

    public synchronized List<String> warnings() {
        return List.copyOf(warnings);
    }

    /** Whether the reconcile has written this object, or tried to, so that it is not to be pruned. */
    public synchronized boolean keeps(Target.Id id) {
        return kept.contains(id);
    }

    public synchronized void keep(Target.Id id) {
        kept.add(id);
    }

    /** The first lines of {@link Deletions}. */
    public synchronized List<String> deletions() {
        return List.copyOf(deletions);
    }

    public synchronized void deleted(String line) {
        if (deletions.size() < MOST_RECORDS) {
            deletions.add(line);
        }
    }

    synchronized int keptCount() {
        return kept.size();
    }

    synchronized void requested(long nanos) {
        apiNanos += nanos;
    }

    synchronized void wrote(WriteRecord write) {
        writes += write.isAccepted() ? 1 : 0;
        if (records.size() < MOST_RECORDS) {
            records.add(write);
        }
    }

    synchronized void skippedOne() {
        skipped++;
    }

    synchronized void warned(String warning) {
        if (warnings.size() < MOST_WARNINGS && !warnings.contains(warning)) {
            warnings.add(warning);
        }
    }
}
