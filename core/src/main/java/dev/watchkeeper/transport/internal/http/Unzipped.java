package dev.watchkeeper.transport.internal.http;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import org.jspecify.annotations.Nullable;

/**
 * A gzipped body. A watch is a series of gzip members, with pauses in between. The JDK looks for a next member only if
 * bytes are waiting, and takes a failure there for the end, so both are made up for.
 */
final class Unzipped extends GZIPInputStream {
    private static final class Wire extends FilterInputStream {
        @Nullable
        IOException failure;

        Wire(InputStream in) {
            super(in);
        }

        @Override
        public int available() {
            return 1;
        }

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            try {
                return in.read(into, offset, length);
            } catch (IOException e) {
                failure = e;
                throw e;
            }
        }
    }

    private final Wire wire;

    Unzipped(InputStream wire) throws IOException {
        super(new Wire(wire), 16 << 10);
        this.wire = (Wire) in;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        int count = super.read(into, offset, length);
        if (count < 0 && wire.failure != null) {
            throw wire.failure;
        }
        return count;
    }

    /** Closing the stream would drain the connection; this frees only the inflater. */
    void release() {
        inf.end();
    }
}
