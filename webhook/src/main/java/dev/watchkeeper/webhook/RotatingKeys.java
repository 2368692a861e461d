package dev.watchkeeper.webhook;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.watchkeeper.pki.internal.Identity;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import dev.watchkeeper.transport.internal.Text;
import java.net.Socket;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Presents whatever identity its source gives, looking again at most once a second. A bad one leaves the last in use.
 */
final class RotatingKeys extends X509ExtendedKeyManager {
    private static final Logger log = LoggerFactory.getLogger(RotatingKeys.class);

    private final Callable<Identity> source;
    private final ThrottledLog failureLog = new ThrottledLog(log, Clock.SYSTEM);
    /** By generation. A handshake that began before a rotation ends with the pair that it began with. */
    private final NavigableMap<Integer, X509ExtendedKeyManager> generations = new TreeMap<>();

    private Identity current;
    private long checkedAt = System.nanoTime();

    RotatingKeys(Identity first, Callable<Identity> source) {
        this.source = source;
        current = first;
        generations.put(0, first.keyManager());
    }

    @Override
    public synchronized @Nullable String chooseEngineServerAlias(
            String keyType, Principal @Nullable [] issuers, SSLEngine engine) {
        if (System.nanoTime() - checkedAt > SECONDS.toNanos(1)) {
            reload();
        }
        String alias = generations.lastEntry().getValue().chooseEngineServerAlias(keyType, issuers, engine);
        return alias == null ? null : generations.lastKey() + " " + alias;
    }

    private void reload() {
        checkedAt = System.nanoTime();
        try {
            Identity next = source.call();
            if (!next.equals(current)) {
                generations.put(generations.lastKey() + 1, next.keyManager());
                generations.headMap(generations.lastKey() - 1).clear();
                current = next;
                log.info("Serving webhooks with a new certificate");
            }
        } catch (Exception e) {
            failureLog.warn("Keeping the webhooks' old certificate: " + Text.of(e), null);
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
