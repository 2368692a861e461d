package dev.watchkeeper.parts.internal.http;

import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import javax.net.ssl.SSLContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Presents whatever identity its source gives, looking again at most once a second. A bad one leaves the last in use. A
 * connection keeps the identity that it began with.
 */
public final class RotatingKeys {
    private static final Logger log = LoggerFactory.getLogger(RotatingKeys.class);

    /** Gives the identity to present now. */
    public interface Source {
        Identity get() throws IOException;
    }

    private final Source source;
    private final Clock clock;
    private final ThrottledLog failureLog;
    private Identity identity;
    private SSLContext tls;
    private long checkedAt;

    /** The first identity must be usable. */
    public RotatingKeys(Source source, Clock clock) {
        this.source = source;
        this.clock = clock;
        failureLog = new ThrottledLog(log, clock);
        checkedAt = clock.nanos();
        try {
            identity = source.get();
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read the TLS certificate and key: " + e, e);
        }
        tls = identity.tls(null);
    }

    synchronized SSLContext current() {
        if (clock.since(checkedAt).toSeconds() >= 1) {
            checkedAt = clock.nanos();
            try {
                Identity next = source.get();
                if (!next.equals(identity)) {
                    tls = next.tls(null);
                    identity = next;
                    log.info("Serving with a new certificate");
                }
            } catch (IOException | RuntimeException e) {
                failureLog.warn("Keeping the old certificate: " + Text.of(e), null);
            }
        }
        return tls;
    }
}
