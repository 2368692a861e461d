package dev.watchkeeper.cache.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.Deflater;
import org.jspecify.annotations.Nullable;

/**
 * Compresses one kind's objects, and keeps learning from them. A new dictionary is tried after 4, 16, 64 objects and so
 * on, so an empty or unlucky start is soon outgrown. It is adopted only if it does clearly better on samples that it
 * was not made from, so dictionaries do not pile up. Not thread-safe.
 */
final class Compressor implements AutoCloseable {
    private static final int SAMPLES = 48;
    private static final int SAMPLE_BYTES = 16 << 10;
    private static final int LONGEST_ROUND = 16_384;
    /** Level 1 took a twentieth more heap, for no measurable saving of CPU. */
    private static final int LEVEL = 2;

    private final List<Packed<?>> samples = new ArrayList<>();
    private final byte[] scratch = new byte[8 << 10];
    private Dictionary dictionary = Dictionary.NONE;
    private @Nullable Deflater deflater;
    private int round = 4;
    private int seen;

    Dictionary dictionary() {
        return dictionary;
    }

    /** Continues with a dictionary from an earlier run. */
    void adopt(Dictionary learnt) {
        dictionary = learnt;
        round = LONGEST_ROUND;
    }

    byte[] compress(byte[] json, int length, Dictionary with) {
        if (deflater == null) {
            deflater = new Deflater(LEVEL, true);
        }
        deflater.reset();
        if (with.bytes().length > 0) {
            deflater.setDictionary(with.bytes());
        }
        deflater.setInput(json, 0, length);
        deflater.finish();
        byte[] out = scratch;
        int size = deflater.deflate(out);
        while (!deflater.finished()) {
            out = Arrays.copyOf(out, out.length * 2);
            size += deflater.deflate(out, size, out.length - size);
        }
        return Arrays.copyOf(out, size);
    }

    void observe(Packed<?> object) {
        if (seen++ % Math.max(1, round / SAMPLES) == 0 && object.storedBytes() < SAMPLE_BYTES * 4) {
            samples.add(object);
        }
        if (seen == round) {
            reconsider(samples.stream()
                    .map(Packed::body)
                    .map(json -> Arrays.copyOf(json, Math.min(json.length, SAMPLE_BYTES)))
                    .toList());
            samples.clear();
            seen = 0;
            round = Math.min(LONGEST_ROUND, round * 4);
        }
    }

    private void reconsider(List<byte[]> texts) {
        List<byte[]> training = new ArrayList<>();
        List<byte[]> trial = new ArrayList<>();
        for (int i = 0; i < texts.size(); i++) {
            (i % 4 == 3 ? trial : training).add(texts.get(i));
        }
        Dictionary candidate = Dictionary.learn(training);
        if (size(trial, candidate) < 0.9 * size(trial, dictionary)) {
            dictionary = candidate;
        }
    }

    private int size(List<byte[]> texts, Dictionary with) {
        return texts.stream()
                .mapToInt(text -> compress(text, text.length, with).length)
                .sum();
    }

    /** Frees the deflater's native memory; it is made again when needed. */
    @Override
    public void close() {
        if (deflater != null) {
            deflater.end();
            deflater = null;
        }
    }
}
