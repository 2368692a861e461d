package dev.watchkeeper.transport.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.Clock;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.OAuthTokenProvider;
import io.fabric8.kubernetes.client.internal.CertUtils;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.fabric8.kubernetes.client.utils.HttpClientUtils;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps credentials fresh. Files are read again every minute and whenever the server refuses; an exec plugin, which may
 * be slow or ask questions, runs again only on refusal.
 */
final class Credentials {
    private static final Logger log = LoggerFactory.getLogger(Credentials.class);
    private static final long MAX_AGE = Duration.ofMinutes(1).toNanos();
    private static final long MIN_AGE = Duration.ofSeconds(1).toNanos();

    /** What one request presents. {@code material} tells whether {@code tls} can be kept. */
    record Current(
            @Nullable String authorization,
            SSLSocketFactory tls,
            List<String> material,
            boolean fromPlugin,
            long loadedAt) {
        @Override
        public String toString() {
            return "Credentials[withheld]";
        }
    }

    private final Config config;
    private final Clock clock;
    private final ReentrantLock loading = new ReentrantLock();
    private volatile @Nullable Current current;

    Credentials(Config config, Clock clock) {
        this.clock = clock;
        this.config = config;
    }

    Current get() throws IOException {
        Current known = current;
        if (known == null) {
            return replace(null);
        }
        // One thread refreshes; the others go on with what still works.
        boolean due = !known.fromPlugin() && clock.nanos() - known.loadedAt() > MAX_AGE && !loading.isLocked();
        return due ? replace(known) : known;
    }

    @Nullable
    String authorization(Current credentials) {
        OAuthTokenProvider provider = config.getOauthTokenProvider();
        return provider != null ? "Bearer " + provider.getToken() : credentials.authorization();
    }

    /** Reloads after a refusal, and says whether there is now something else to try. */
    boolean renew(Current refused) {
        if (clock.nanos() - refused.loadedAt() < MIN_AGE) {
            return false;
        }
        Current next;
        try {
            next = replace(refused);
        } catch (IOException e) {
            return false;
        }
        return !Objects.equals(next.authorization(), refused.authorization())
                || !next.material().equals(refused.material());
    }

    private Current replace(@Nullable Current old) throws IOException {
        loading.lock();
        try {
            Current known = current;
            if (known != null && (old == null || known.loadedAt() != old.loadedAt())) {
                return known;
            }
            Current next = loadOrKeep(old);
            current = next;
            return next;
        } finally {
            loading.unlock();
        }
    }

    private Current loadOrKeep(@Nullable Current old) throws IOException {
        try {
            Config source = old == null ? config : Kubeconfig.reload(config);
            // A kubeconfig that has come to name another server holds that server's credentials.
            return load(sameServer(source) ? source : config, old);
        } catch (IOException | GeneralSecurityException | RuntimeException e) {
            if (old == null) {
                throw new IOException("cannot load the credentials: " + e.getMessage(), e);
            }
            log.warn("Cannot reload the credentials; keeping the old ones: {}", e.getMessage());
            return new Current(old.authorization(), old.tls(), old.material(), old.fromPlugin(), clock.nanos());
        }
    }

    private boolean sameServer(Config other) {
        return other.getMasterUrl()
                .replaceFirst("/$", "")
                .equals(config.getMasterUrl().replaceFirst("/$", ""));
    }

    private Current load(Config source, @Nullable Current old) throws IOException, GeneralSecurityException {
        Optional<AuthInfo> user = Kubeconfig.user(source);
        List<String> material = List.of(
                content(source.getCaCertData(), source.getCaCertFile()),
                content(source.getClientCertData(), source.getClientCertFile()),
                content(source.getClientKeyData(), source.getClientKeyFile()));
        SSLSocketFactory tls = old != null && old.material().equals(material)
                ? old.tls()
                : SSLUtils.sslContext(keys(source), trust(source)).getSocketFactory();
        return new Current(
                header(source, user.map(AuthInfo::getTokenFile).orElse(null)),
                tls,
                material,
                user.map(AuthInfo::getExec).isPresent(),
                clock.nanos());
    }

    private static KeyManager[] keys(Config source) throws IOException, GeneralSecurityException {
        return source.getClientCertData() == null && source.getClientCertFile() == null
                ? new KeyManager[0]
                : requireNonNullElse(SSLUtils.keyManagers(source), new KeyManager[0]);
    }

    /** A cluster's own authority is the only one trusted, as with kubectl. fabric8 would load and add all the JVM's. */
    private static TrustManager[] trust(Config source) throws IOException, GeneralSecurityException {
        if (source.isTrustCerts()
                || source.getTrustStoreFile() != null
                || (source.getCaCertData() == null && source.getCaCertFile() == null)) {
            return SSLUtils.trustManagers(source);
        }
        KeyStore authorities = KeyStore.getInstance("JKS");
        authorities.load(null, null);
        for (Certificate authority : CertificateFactory.getInstance("X.509")
                .generateCertificates(
                        CertUtils.getInputStreamFromDataOrFile(source.getCaCertData(), source.getCaCertFile()))) {
            authorities.setCertificateEntry("ca-" + authorities.size(), authority);
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(authorities);
        return factory.getTrustManagers();
    }

    private static @Nullable String header(Config source, @Nullable String tokenFile) throws IOException {
        String token = source.getOauthToken();
        if (token == null && tokenFile != null) {
            token = Files.readString(source.getFileWithAuthInfo().toPath().resolveSibling(tokenFile));
        }
        if (token == null) {
            token = source.getAutoOAuthToken();
        }
        if (token != null) {
            return "Bearer " + token.replace("\uFEFF", "").strip();
        }
        return source.getUsername() == null || source.getPassword() == null
                ? null
                : HttpClientUtils.basicCredentials(source.getUsername(), source.getPassword());
    }

    static String content(@Nullable String data, @Nullable String file) throws IOException {
        return data != null ? data : file != null ? Files.readString(Path.of(file), ISO_8859_1) : "";
    }
}
