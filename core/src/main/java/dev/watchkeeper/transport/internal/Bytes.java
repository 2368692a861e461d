package dev.watchkeeper.transport.internal;

import java.io.IOException;
import java.util.Arrays;

/** A growable, reusable byte buffer that refuses to outgrow the largest object. */
public final class Bytes {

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

    private void reserve(int more) throws IOException {
        if (length + more > array.length) {
            if (length + more > JsonScanner.MAX_OBJECT_BYTES) {
                throw JsonScanner.tooLarge();
            }
            array = Arrays.copyOf(
                    array, Math.min(JsonScanner.MAX_OBJECT_BYTES, Math.max(length + more, array.length * 2)));
        }
    }
}
