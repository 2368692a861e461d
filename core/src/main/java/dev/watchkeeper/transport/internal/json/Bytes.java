package dev.watchkeeper.transport.internal.json;

import java.io.IOException;
import java.util.Arrays;

/** A growable, reusable byte buffer that refuses to outgrow the largest object. */
public final class Bytes {

    /** The API server stores 1.5 MiB and accepts 3 MiB; escaping can make JSON six times as large. */
    public static final int MAX_LENGTH = 16 << 20;

    private static final int KEPT = 256 << 10;

    private final int initial;
    private byte[] array;
    private int length;

    Bytes(int initial) {
        this.initial = initial;
        array = new byte[initial];
    }

    /** The backing array; valid up to {@link #length()}, and until the next change. */
    public byte[] array() {
        return array;
    }

    public int length() {
        return length;
    }

    public byte[] copy() {
        return Arrays.copyOf(array, length);
    }

    public void clear() {
        length = 0;
        if (array.length > KEPT) {
            array = new byte[initial];
        }
    }

    void add(char ascii) throws IOException {
        reserve(1);
        array[length++] = (byte) ascii;
    }

    void add(byte[] source, int offset, int count) throws IOException {
        reserve(count);
        System.arraycopy(source, offset, array, length, count);
        length += count;
    }

    public static IOException tooLarge() {
        return new TooLarge();
    }

    /** Asking again would not help. */
    public static final class TooLarge extends IOException {
        private static final long serialVersionUID = 1L;

        private TooLarge() {
            super("an object is larger than the limit of " + (MAX_LENGTH >> 20) + " MiB");
        }
    }

    private void reserve(int more) throws IOException {
        if (length + more > array.length) {
            if (length + more > MAX_LENGTH) {
                throw tooLarge();
            }
            array = Arrays.copyOf(array, Math.min(MAX_LENGTH, Math.max(length + more, array.length * 2)));
        }
    }
}
