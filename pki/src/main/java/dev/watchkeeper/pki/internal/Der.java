package dev.watchkeeper.pki.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Locale;

/** As much of ASN.1's distinguished encoding as certificates and keys need. A value is a tag, a length and content. */
final class Der {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuuMMddHHmmss'Z'", Locale.ROOT).withZone(ZoneOffset.UTC);

    /** Set in a length's first byte, whose other bits then count the bytes that follow. */
    private static final int LONG_FORM = 0x80;

    private Der() {}

    static byte[] value(int tag, byte[]... content) {
        int length = Arrays.stream(content).mapToInt(part -> part.length).sum();
        var out = new ByteArrayOutputStream();
        out.write(tag);
        int lengthBytes = 1;
        if (length >= LONG_FORM) {
            lengthBytes = Integer.BYTES - Integer.numberOfLeadingZeros(length) / 8;
            out.write(LONG_FORM | lengthBytes);
        }
        for (int i = lengthBytes - 1; i >= 0; i--) {
            out.write(length >> (8 * i));
        }
        Arrays.stream(content).forEach(out::writeBytes);
        return out.toByteArray();
    }

    static byte[] sequence(byte[]... members) {
        return value(0x30, members);
    }

    static byte[] integer(BigInteger number) {
        return value(0x02, number.toByteArray());
    }

    static byte[] bits(int unusedInLastByte, byte[] bits) {
        return value(0x03, new byte[] {(byte) unusedInLastByte}, bits);
    }

    static byte[] octets(byte[] content) {
        return value(0x04, content);
    }

    /**
     * The first two arcs share a byte. The others are in base 128, with the high bit set in all digits but the last.
     */
    static byte[] identifier(int... arcs) {
        var out = new ByteArrayOutputStream();
        out.write(40 * arcs[0] + arcs[1]);
        for (int arc : Arrays.copyOfRange(arcs, 2, arcs.length)) {
            for (int shift = 28; shift > 0; shift -= 7) {
                if (arc >> shift != 0) {
                    out.write(0x80 | (arc >> shift));
                }
            }
            out.write(arc & 0x7f);
        }
        return value(0x06, out.toByteArray());
    }

    /** A certificate's years have two digits from 1950 to 2049, and four otherwise. */
    static byte[] time(Instant time) {
        int year = time.atOffset(ZoneOffset.UTC).getYear();
        return year >= 1950 && year < 2050
                ? value(0x17, TIME.format(time).substring(2).getBytes(US_ASCII))
                : value(0x18, TIME.format(time).getBytes(US_ASCII));
    }

    /** The first member of a well-formed sequence, with its tag and length. */
    static byte[] first(byte[] sequence) {
        int start = contentOf(sequence, 0);
        int content = contentOf(sequence, start);
        int length = content == start + 2
                ? sequence[start + 1]
                : new BigInteger(1, sequence, start + 2, content - start - 2).intValueExact();
        return Arrays.copyOfRange(sequence, start, content + length);
    }

    private static int contentOf(byte[] der, int value) {
        int length = Byte.toUnsignedInt(der[value + 1]);
        return value + 2 + (length < LONG_FORM ? 0 : length - LONG_FORM);
    }
}
