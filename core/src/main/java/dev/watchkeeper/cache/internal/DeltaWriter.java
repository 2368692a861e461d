package dev.watchkeeper.cache.internal;

import java.util.Arrays;

/** Writes the instructions of one {@link Delta} after another. Not thread-safe. */
final class DeltaWriter {
    /** Fewer digits do not pay for interrupting a literal. */
    private static final int FEWEST_DIGITS = 8;

    private static final int LONGEST_NUMBER = 5;
    private static final int INITIAL = 512;
    private static final int KEPT = 16 << 10;

    private byte[] delta = new byte[INITIAL];
    private int size;

    void begin(int textLength) {
        delta = delta.length > KEPT ? new byte[INITIAL] : delta;
        size = 0;
        number(textLength);
    }

    int size() {
        return size;
    }

    byte[] toBytes() {
        return Arrays.copyOf(delta, size);
    }

    /** {@code moved} is by how much the shift between the text and its reference has changed. */
    void copy(int count, int moved) {
        number(count << 2 | Delta.COPY);
        number((moved << 1) ^ (moved >> 31));
    }

    void repeat(int count, int distance) {
        number(count << 2 | Delta.REPEAT);
        number(distance);
    }

    /** Bytes for which there is no match. */
    void unmatched(byte[] text, int from, int to) {
        int written = from;
        for (int start = from; start + FEWEST_DIGITS <= to; ) {
            int end = start;
            while (end < to && isDigit(text[end])) {
                end++;
            }
            if (end - start >= FEWEST_DIGITS) {
                literal(text, written, start);
                written = start + ((end - start) & ~1);
                digits(text, start, written);
            }
            start = end + 1;
        }
        literal(text, written, to);
    }

    private void literal(byte[] text, int from, int to) {
        if (from < to) {
            number((to - from) << 2 | Delta.LITERAL);
            reserve(to - from);
            System.arraycopy(text, from, delta, size, to - from);
            size += to - from;
        }
    }

    private void digits(byte[] text, int from, int to) {
        number((to - from) << 2 | Delta.HEX);
        reserve((to - from) / 2);
        for (int i = from; i < to; i += 2) {
            delta[size++] = (byte) (valueOf(text[i]) << 4 | valueOf(text[i + 1]));
        }
    }

    // Without branches, which random digits would mispredict every other time.
    private static boolean isDigit(byte b) {
        return (((b - '0') | ('9' - b)) & ((b - 'a') | ('f' - b))) >= 0;
    }

    private static int valueOf(byte digit) {
        return (digit & 15) + 9 * (digit >> 6);
    }

    private void number(int value) {
        reserve(LONGEST_NUMBER);
        int rest = value;
        for (; (rest & ~0x7f) != 0; rest >>>= 7) {
            delta[size++] = (byte) (rest | 0x80);
        }
        delta[size++] = (byte) rest;
    }

    private void reserve(int more) {
        if (size + more > delta.length) {
            delta = Arrays.copyOf(delta, 2 * (size + more));
        }
    }
}
