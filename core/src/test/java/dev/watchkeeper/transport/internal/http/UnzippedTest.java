package dev.watchkeeper.transport.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

class UnzippedTest {
    /** Nothing is ever waiting, and each read gives one member at most. */
    private static InputStream members(InputStream end, String... texts) throws IOException {
        List<InputStream> parts = new ArrayList<>();
        for (String text : texts) {
            var bytes = new ByteArrayOutputStream();
            try (var zipped = new GZIPOutputStream(bytes)) {
                zipped.write(text.getBytes(UTF_8));
            }
            parts.add(new ByteArrayInputStream(bytes.toByteArray()));
        }
        parts.add(end);
        return new SequenceInputStream(Collections.enumeration(parts));
    }

    @Test
    void everyMemberOfAWatchIsRead() throws IOException {
        assertThat(new Unzipped(members(InputStream.nullInputStream(), "a", "b", "c")))
                .hasContent("abc");
    }

    @Test
    void aStallBetweenMembersIsNoCleanEndAndHoldsBackNoEvent() throws IOException {
        var body = new Unzipped(members(
                new InputStream() {
                    @Override
                    public int read() throws IOException {
                        throw new SocketTimeoutException();
                    }

                    @Override
                    public int read(byte[] into, int offset, int length) throws IOException {
                        return read();
                    }
                },
                "a"));
        assertThat(body.read(new byte[10])).isOne();
        assertThatThrownBy(body::read).isInstanceOf(SocketTimeoutException.class);
    }
}
