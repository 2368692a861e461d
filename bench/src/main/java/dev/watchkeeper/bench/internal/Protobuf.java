package dev.watchkeeper.bench.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;

/** Just enough protobuf to change a recorded watch event: fields that have a length, and numbers below 16. */
final class Protobuf {
    private static final byte[] MAGIC = {'k', '8', 's', 0};

    private Protobuf() {}

    /** Turns an object's event into a MODIFIED one, with another version and one more label. */
    static byte[] modified(byte[] event, String version, String label, String value) {
        byte[] wrapped = read(read(event, 2), 1);
        byte[] envelope = Arrays.copyOfRange(wrapped, MAGIC.length, wrapped.length);
        // A decoder merges a second metadata field into the first.
        byte[] metadata = field(1, field(6, version), field(11, field(1, label), field(2, value)));
        return join(
                field(1, "MODIFIED"),
                field(2, field(1, MAGIC, field(1, read(envelope, 1)), field(2, read(envelope, 2), metadata))));
    }

    private static byte[] read(byte[] message, int number) {
        ByteBuffer in = ByteBuffer.wrap(message);
        while (true) {
            int found = varint(in) >> 3;
            byte[] content = new byte[varint(in)];
            in.get(content);
            if (found == number) {
                return content;
            }
        }
    }

    private static int varint(ByteBuffer in) {
        byte next = in.get();
        return next >= 0 ? next : (next & 0x7f) | (varint(in) << 7);
    }

    private static byte[] field(int number, String text) {
        return field(number, text.getBytes(UTF_8));
    }

    private static byte[] field(int number, byte[]... parts) {
        byte[] content = join(parts);
        var out = new ByteArrayOutputStream();
        out.write((number << 3) | 2);
        int length = content.length;
        for (; length > 0x7f; length >>= 7) {
            out.write(length | 0x80);
        }
        out.write(length);
        out.writeBytes(content);
        return out.toByteArray();
    }

    private static byte[] join(byte[]... parts) {
        var out = new ByteArrayOutputStream();
        Stream.of(parts).forEach(out::writeBytes);
        return out.toByteArray();
    }
}
