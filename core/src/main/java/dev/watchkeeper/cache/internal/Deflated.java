package dev.watchkeeper.cache.internal;

import java.util.Arrays;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;
import org.jspecify.annotations.Nullable;

/** JSON of some length as raw deflate: the form of large objects in the cache, and of all objects in a store. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Deflated(byte[] bytes, int length, Dictionary dictionary) {
    void expand(byte[] target, int offset) {
        var inflater = new Inflater(true);
        try {
            if (dictionary.bytes().length > 0) {
                inflater.setDictionary(dictionary.bytes());
            }
            inflater.setInput(bytes);
            if (inflater.inflate(target, offset, length) != length) {
                throw new DataFormatException("it is too short");
            }
        } catch (DataFormatException e) {
            throw new IllegalStateException("a compressed object is damaged", e);
        } finally {
            inflater.end();
        }
    }

    /**
     * Deflates one text after another. It holds 256 KiB of native memory from its first use until it is closed. Not
     * thread-safe.
     */
    public static final class Encoder implements AutoCloseable {
        /** Level 1 took a twentieth more room, for no measurable saving of CPU. */
        private static final int LEVEL = 2;

        private @Nullable Deflater deflater;

        Deflated encode(byte[] json, int length, Dictionary dictionary) {
            if (deflater == null) {
                deflater = new Deflater(LEVEL, true);
            }
            deflater.reset();
            if (dictionary.bytes().length > 0) {
                deflater.setDictionary(dictionary.bytes());
            }
            deflater.setInput(json, 0, length);
            deflater.finish();
            byte[] out = new byte[length / 2 + 64];
            int size = deflater.deflate(out);
            while (!deflater.finished()) {
                out = Arrays.copyOf(out, out.length * 2);
                size += deflater.deflate(out, size, out.length - size);
            }
            return new Deflated(Arrays.copyOf(out, size), length, dictionary);
        }

        /** It can still be used afterwards. */
        @Override
        public void close() {
            if (deflater != null) {
                deflater.end();
                deflater = null;
            }
        }
    }
}
