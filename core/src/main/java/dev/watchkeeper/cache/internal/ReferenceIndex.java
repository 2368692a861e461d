package dev.watchkeeper.cache.internal;

import java.util.Arrays;

/** A reference text, with a hash table that finds where a few given bytes may occur in it. Not thread-safe. */
final class ReferenceIndex {
    /** How many bytes are hashed, and so the shortest match that is found. */
    static final int WINDOW = 6;

    /** Only so much of a text is indexed. Beyond it, bytes match as long as the two texts stay in step. */
    private static final int REACH = Character.MAX_VALUE;

    private final int stride;

    /** By hash, the last position that has it, plus one. */
    private final char[] last;

    /** By position, the one before it with the same hash, plus one. Empty if only the last is kept. */
    private final char[] earlier;

    private byte[] text = {};
    private int length;

    private ReferenceIndex(int stride, int slots, int chained) {
        this.stride = stride;
        last = new char[slots];
        earlier = new char[chained];
    }

    /** Finds every occurrence: for a dictionary, which is indexed once and matched in many short pieces. */
    static ReferenceIndex thorough(byte[] text) {
        var index = new ReferenceIndex(1, Integer.highestOneBit(text.length / 2 + 1), Math.min(REACH, text.length));
        index.fill(text, text.length);
        return index;
    }

    /** Finds long matches only: for a sibling, which is indexed for each object and is mostly in step with it. */
    static ReferenceIndex quick() {
        return new ReferenceIndex(8, 2048, 0);
    }

    void fill(byte[] reference, int size) {
        text = reference;
        length = size;
        Arrays.fill(last, (char) 0);
        for (int at = 0; at + WINDOW <= Math.min(REACH, size); at += stride) {
            int slot = hash(reference, at) & (last.length - 1);
            if (earlier.length > 0) {
                earlier[at] = last[slot];
            }
            last[slot] = (char) (at + 1);
        }
    }

    byte[] text() {
        return text;
    }

    int length() {
        return length;
    }

    /** A position whose bytes may have this hash, or -1. */
    int first(int hash) {
        return last[hash & (last.length - 1)] - 1;
    }

    /** Another such position, or -1. */
    int next(int position) {
        return earlier.length == 0 ? -1 : earlier[position] - 1;
    }

    static int hash(byte[] text, int at) {
        int head = text[at] + (text[at + 1] << 8) + (text[at + 2] << 16) + (text[at + 3] << 24);
        return (head * 0x9E3779B1 + (text[at + 4] + (text[at + 5] << 8)) * 0x85EBCA6B) >>> 16;
    }
}
