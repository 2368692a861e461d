package dev.watchkeeper.cli.io.internal;

import java.io.IOException;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;

/** Text as editors and shells save it. */
public final class TextFiles {
    private TextFiles() {}

    /**
     * UTF-8, or what a byte order mark says: PowerShell's {@code >} writes UTF-16. Pasted text may have non-breaking
     * spaces.
     */
    public static String decode(byte[] bytes) throws IOException {
        return verbatim(bytes).replace('\u00a0', ' ');
    }

    /** The same with every character as it is. */
    public static String verbatim(byte[] bytes) throws IOException {
        try (BOMInputStream in = BOMInputStream.builder()
                .setByteArray(bytes)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get()) {
            return IOUtils.toString(in, in.hasBOM() ? in.getBOMCharsetName() : "UTF-8");
        }
    }
}
