package dev.watchkeeper.transport.internal.auth;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.NavigableMap;
import java.util.TreeMap;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Presents whatever identity its source gives, looking again at most once a second. A bad one leaves the last in use.
 */
public final class RotatingKeys extends X509ExtendedKeyManager {
    private static final Logger log = LoggerFactory.getLogger(RotatingKeys.class);

    /** A certificate chain and its key. */
    public record Pem(String certificate, String key) {
        /** As a Secret of the type {@code kubernetes.io/tls} is mounted. */
        public static Pem in(Path directory) throws IOException {
            return new Pem(
                    Files.readString(directory.resolve("tls.crt")), Files.readString(directory.resolve("tls.key")));
        }

        private X509ExtendedKeyManager keyManager() throws IOException {
            try {
                return (X509ExtendedKeyManager) PemKeys.managers(certificate, key)[0];
            } catch (GeneralSecurityException e) {
                throw new IllegalArgumentException("unusable TLS certificate or key: " + e.getMessage(), e);
            }
        }

        @Override
        public String toString() {
            return "Pem[key withheld]";
        }
    }

    /** Gives the pair to present now. */
    public interface PemSource {
        Pem get() throws IOException;
    }

    private final PemSource source;
    private final Clock clock;
    private final ThrottledLog failureLog;

    /** By generation. A handshake that began before a rotation ends with the pair that it began with. */
    private final NavigableMap<Integer, X509ExtendedKeyManager> generations = new TreeMap<>();

    private Pem current;
    private long checkedAt;

    private RotatingKeys(PemSource source, Clock clock) throws IOException {
        this.source = source;
        this.clock = clock;
        failureLog = new ThrottledLog(log, clock);
        checkedAt = clock.nanos();
        current = source.get();
        generations.put(0, current.keyManager());
    }

    /** A server's context. The first pair must be usable. */
    public static SSLContext context(PemSource source, Clock clock) {
        try {
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(new KeyManager[] {new RotatingKeys(source, clock)}, null, null);
            return tls;
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read the TLS certificate and key: " + e, e);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public synchronized @Nullable String chooseEngineServerAlias(
            String keyType, Principal @Nullable [] issuers, SSLEngine engine) {
        if (clock.nanos() - checkedAt > SECONDS.toNanos(1)) {
            reload();
        }
        String alias = generations.lastEntry().getValue().chooseEngineServerAlias(keyType, issuers, engine);
        return alias == null ? null : generations.lastKey() + " " + alias;
    }

    private void reload() {
        checkedAt = clock.nanos();
        try {
            Pem next = source.get();
            if (!next.equals(current)) {
                generations.put(generations.lastKey() + 1, next.keyManager());
                generations.headMap(generations.lastKey() - 1).clear();
                current = next;
                log.info("Serving with a new certificate");
            }
        } catch (Exception e) {
            failureLog.warn("Keeping the old certificate: " + Text.of(e), null);
        }
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return of(alias).getCertificateChain(inner(alias));
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return of(alias).getPrivateKey(inner(alias));
    }

    private synchronized X509ExtendedKeyManager of(String alias) {
        return generations
                .ceilingEntry(Integer.parseInt(alias, 0, alias.indexOf(' '), 10))
                .getValue();
    }

    private static String inner(String alias) {
        return alias.substring(alias.indexOf(' ') + 1);
    }

    // An HTTPS server on engines asks for none of these.
    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal @Nullable [] issuers, Socket socket) {
        return null;
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal @Nullable [] issuers, Socket socket) {
        return null;
    }

    @Override
    public String[] getServerAliases(String keyType, Principal @Nullable [] issuers) {
        return new String[0];
    }

    @Override
    public String[] getClientAliases(String keyType, Principal @Nullable [] issuers) {
        return new String[0];
    }
}
