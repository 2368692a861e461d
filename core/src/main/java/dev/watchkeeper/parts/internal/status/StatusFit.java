package dev.watchkeeper.parts.internal.status;

import dev.watchkeeper.runtime.internal.BoundedMap;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import tools.jackson.databind.node.NullNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Fits the conditions and the {@code observedGeneration} of a status to the schema that the server has. It learns from
 * the server's refusals, so it needs no right to read the CRD. Thread-safe.
 */
public final class StatusFit {
    /** An edit of a CRD often shows as a gap in its watch. This is for the other times. */
    private static final Duration MEMORY = Duration.ofMinutes(10);

    /** A reason that is new each time must not fill the memory. */
    private static final int MOST_MISFITS = 100;

    private record Learnt(List<Misfit> misfits, long at, long gaps) {}

    private final Clock clock;
    private final LongSupplier gaps;
    private final Logger log;
    private final Map<String, Learnt> byKind = new ConcurrentHashMap<>();
    private final Map<String, Boolean> said = Collections.synchronizedMap(new BoundedMap<>(10 * MOST_MISFITS));

    StatusFit(Clock clock, LongSupplier gaps, Logger log) {
        this.clock = clock;
        this.gaps = gaps;
        this.log = log;
    }

    /** Sends a status, and again for as long as a refusal shows how to make it fit. */
    public <R> R write(String kind, byte[] status, Function<byte[], R> send) {
        List<Misfit> misfits = new ArrayList<>(known(kind));
        int before = misfits.size();
        for (byte[] sent = fitted(status, misfits); ; ) {
            try {
                R result = send.apply(sent);
                if (misfits.size() > before) {
                    learn(kind, misfits);
                }
                return result;
            } catch (ApiException e) {
                misfits.addAll(Misfit.in(e));
                byte[] refused = sent;
                sent = fitted(status, misfits);
                if (Json.tree(sent).equals(Json.tree(refused)) || misfits.size() > before + MOST_MISFITS) {
                    throw e;
                }
            }
        }
    }

    private List<Misfit> known(String kind) {
        Learnt learnt = byKind.get(kind);
        if (learnt == null) {
            return List.of();
        } else if (learnt.gaps() == gaps.getAsLong() && clock.since(learnt.at()).compareTo(MEMORY) < 0) {
            return learnt.misfits();
        }
        byKind.remove(kind, learnt);
        return List.of();
    }

    private void learn(String kind, List<Misfit> misfits) {
        List<Misfit> distinct = misfits.stream().distinct().limit(MOST_MISFITS).toList();
        byKind.put(kind, new Learnt(distinct, clock.nanos(), gaps.getAsLong()));
        List<String> news = distinct.stream()
                .map(Misfit::toString)
                .filter(line -> said.put(kind + line, true) == null)
                .toList();
        if (!news.isEmpty()) {
            log.warn("The schema of {} {}", kind, String.join(". It ", news));
        }
    }

    private static byte[] fitted(byte[] status, List<Misfit> misfits) {
        if (misfits.isEmpty() || !(Json.tree(status) instanceof ObjectNode tree)) {
            return status;
        }
        misfits.stream().sorted(Comparator.comparing(Misfit::sort)).forEach(misfit -> misfit.fit(tree));
        boolean none = tree.isEmpty() && misfits.stream().anyMatch(misfit -> misfit.sort() == Misfit.Sort.NO_STATUS);
        return Json.bytes(none ? NullNode.getInstance() : tree);
    }
}
