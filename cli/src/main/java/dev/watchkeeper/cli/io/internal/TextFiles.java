package dev.watchkeeper.cli.io.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.charset.StandardCharsets;

/** Text as editors and shells save it. */
public final class TextFiles {
    private TextFiles() {}

    /**
     * UTF-8 with or without a byte order mark, or UTF-16 with one, which is what PowerShell's {@code >} writes. Text
     * copied from a web page may have non-breaking spaces.
     */
    public static String decode(byte[] bytes) {
        boolean utf16 = bytes.length >= 2
                && ((bytes[0] == (byte) 0xff && bytes[1] == (byte) 0xfe)
                        || (bytes[0] == (byte) 0xfe && bytes[1] == (byte) 0xff));
        return new String(bytes, utf16 ? StandardCharsets.UTF_16 : UTF_8)
                .replace("\uFEFF", "")
                .replace('\u00a0', ' ');
    }
}
