package dev.watchkeeper.cache.internal;

/**
 * A text as its difference from a reference text. Checkpoints store it, so changing it takes a new format.
 *
 * <p>A delta is the text's length, and then instructions. Each begins with {@code count << 2 | type}, and appends
 * {@code count} bytes. Numbers are unsigned varints.
 */
final class Delta {
    /** The bytes follow. */
    static final int LITERAL = 0;

    /** Lower-case hexadecimal digits follow, two to a byte. IDs and digests are most of what siblings do not share. */
    static final int HEX = 1;

    /**
     * Bytes of the reference. The zigzag number that follows says how far the two texts have shifted since the last.
     */
    static final int COPY = 2;

    /** Bytes of the text itself. The number that follows says how far back they begin; they do not overlap. */
    static final int REPEAT = 3;

    private static final byte[] DIGITS = {'0', '1', '2', '3', '4', '5', '6', '7', '8', '9', 'a', 'b', 'c', 'd', 'e', 'f'
    };

    private final byte[] delta;
    private int position;

    private Delta(byte[] delta) {
        this.delta = delta;
    }

    /** The length of the text. */
    static int length(byte[] delta) {
        return new Delta(delta).number();
    }

    /** Writes the text into {@code target}, from {@code offset} on. */
    static void apply(byte[] delta, byte[] reference, byte[] target, int offset) {
        new Delta(delta).apply(reference, target, offset);
    }

    private void apply(byte[] reference, byte[] target, int offset) {
        int end = offset + number();
        int shift = -offset;
        for (int at = offset; at < end; ) {
            int instruction = number();
            int count = instruction >>> 2;
            switch (instruction & 3) {
                case LITERAL -> {
                    System.arraycopy(delta, position, target, at, count);
                    position += count;
                }
                case HEX -> digits(target, at, count);
                case COPY -> {
                    int zigzag = number();
                    shift += (zigzag >>> 1) ^ -(zigzag & 1);
                    System.arraycopy(reference, at + shift, target, at, count);
                }
                default -> System.arraycopy(target, at - number(), target, at, count);
            }
            at += count;
        }
    }

    private void digits(byte[] target, int at, int count) {
        for (int i = at; i < at + count; i += 2) {
            byte pair = delta[position++];
            target[i] = DIGITS[(pair >> 4) & 15];
            target[i + 1] = DIGITS[pair & 15];
        }
    }

    private int number() {
        int value = 0;
        for (int bits = 0; ; bits += 7) {
            byte next = delta[position++];
            value |= (next & 0x7f) << bits;
            if (next >= 0) {
                return value;
            }
        }
    }
}
