package dev.watchkeeper.cache.internal;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Finds what a text shares with a reference and with itself, greedily. Every candidate is compared before it is used,
 * so the hash tables affect only the size of the result. Not thread-safe.
 */
final class DeltaEncoder {
    private static final int SHORTEST_IN_STEP = 4;
    private static final int CANDIDATES = 8;

    /** A match this long is not worth improving on. */
    private static final int LONG_ENOUGH = 32;

    private final DeltaWriter out = new DeltaWriter();

    /** By hash, a position in the text; one left from an earlier text is as harmless as any other miss. */
    private final int[] seen = new int[1024];

    /** Where the best match at the current position begins: in the reference, or in the text if it is a repeat. */
    private int source;

    private boolean repeat;

    /** Null if it would take more than {@code limit} bytes. */
    byte @Nullable [] encode(byte[] text, int length, ReferenceIndex reference, int limit) {
        out.begin(length);
        int shift = 0;
        int unmatched = 0;
        for (int at = 0; at + ReferenceIndex.WINDOW <= length; ) {
            int count = match(text, at, length, reference, at + shift);
            if (count == 0) {
                // Ever faster through noise. What this overshoots is found by matching backwards.
                at += 1 + (at - unmatched) / 32;
                if (out.size() + (at - unmatched) / 2 > limit) {
                    return null;
                }
                continue;
            }
            int before = matchBackwards(text, at, unmatched, count, reference);
            out.unmatched(text, unmatched, at - before);
            if (repeat) {
                out.repeat(before + count, at - source);
            } else {
                out.copy(before + count, source - at - shift);
                shift = source - at;
            }
            at += count;
            unmatched = at;
        }
        out.unmatched(text, unmatched, length);
        return out.size() > limit ? null : out.toBytes();
    }

    /** The length of the best match at a position, or 0. */
    private int match(byte[] text, int at, int length, ReferenceIndex reference, int inStep) {
        int best = common(text, at, length, reference.text(), inStep, reference.length());
        source = inStep;
        repeat = false;
        if (best >= LONG_ENOUGH) {
            return best;
        }
        int toBeat = Math.max(best + 2, ReferenceIndex.WINDOW - 1);
        int hash = ReferenceIndex.hash(text, at);
        int candidate = reference.first(hash);
        for (int tried = 0; candidate >= 0 && tried < CANDIDATES; tried++, candidate = reference.next(candidate)) {
            int count = common(text, at, length, reference.text(), candidate, reference.length());
            if (count > toBeat) {
                best = count;
                toBeat = count;
                source = candidate;
            }
        }
        int earlier = seen[hash & (seen.length - 1)];
        seen[hash & (seen.length - 1)] = at;
        int count = common(text, at, length, text, earlier, at);
        if (count > toBeat) {
            source = earlier;
            repeat = true;
            return count;
        }
        return best >= SHORTEST_IN_STEP ? best : 0;
    }

    /** How many of the unmatched bytes before a match belong to it. */
    private int matchBackwards(byte[] text, int at, int unmatched, int count, ReferenceIndex reference) {
        byte[] other = repeat ? text : reference.text();
        int most = Math.min(Math.min(at - unmatched, source), repeat ? at - source - count : at);
        int before = 0;
        while (before < most && text[at - before - 1] == other[source - before - 1]) {
            before++;
        }
        return before;
    }

    /** The length of the common prefix; 0 if it is too short to matter. */
    private static int common(byte[] text, int at, int end, byte[] other, int from, int to) {
        if (from + SHORTEST_IN_STEP > to
                || ((text[at] ^ other[from]) | (text[at + 1] ^ other[from + 1]) | (text[at + 3] ^ other[from + 3]))
                        != 0) {
            return 0;
        }
        int differs = Arrays.mismatch(text, at, end, other, from, to);
        return differs < 0 ? end - at : differs;
    }
}
