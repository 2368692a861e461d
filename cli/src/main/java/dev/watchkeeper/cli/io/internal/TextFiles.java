package dev.watchkeeper.cli.io.internal;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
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
        return IOUtils.toString(reader(new ByteArrayInputStream(bytes)));
    }

    /** For a text that is too large to hold. */
    public static Reader reader(InputStream bytes) throws IOException {
        BOMInputStream in = BOMInputStream.builder()
                .setInputStream(bytes)
                .setByteOrderMarks(ByteOrderMark.UTF_8, ByteOrderMark.UTF_16LE, ByteOrderMark.UTF_16BE)
                .get();
        return new InputStreamReader(in, in.hasBOM() ? in.getBOMCharsetName() : "UTF-8");
    }
}
