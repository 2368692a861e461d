package dev.watchkeeper.transport.internal.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.pki.internal.PemKeys;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.ThrottledLog;
import io.fabric8.kubernetes.api.model.AuthInfo;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.OAuthTokenProvider;
import io.fabric8.kubernetes.client.internal.CertUtils;
import io.fabric8.kubernetes.client.internal.SSLUtils;
import io.fabric8.kubernetes.client.utils.HttpClientUtils;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps credentials fresh. Files are read again every minute, a plugin runs again before what it gave expires, and both
 * happen whenever the server refuses.
 */
public final class Credentials {
    private static final Logger log = LoggerFactory.getLogger(Credentials.class);
    private static final Duration MAX_AGE = Duration.ofMinutes(1);

    /** After a reload that changed nothing, refusals cause no other for this long. */
    private static final Duration QUIET = Duration.ofSeconds(1);

    /** What one request presents. {@code material} tells whether {@code tls} can be kept. */
    public record Current(
            @Nullable String authorization,
            SSLSocketFactory tls,
            List<String> material,
            @Nullable ExecPlugin plugin,
            ExecPlugin.@Nullable Credential issued,
            long loadedAt,
            boolean unchanged) {
        boolean presentsTheSameAs(Current other) {
            return Objects.equals(authorization, other.authorization) && material.equals(other.material);
        }

        Current keptAt(long now) {
            return new Current(authorization, tls, material, plugin, issued, now, true);
        }

        @Override
        public String toString() {
            return "Credentials[withheld]";
        }
    }

    private final Config config;
    private final Scheduler scheduler;
    private final Clock clock;
    private final ThrottledLog failureLog;
    private final ReentrantLock loading = new ReentrantLock();
    private final AtomicBoolean refreshing = new AtomicBoolean();
    private volatile @Nullable Current current;

    public Credentials(Config config, Scheduler scheduler) {
        this.config = config;
        this.scheduler = scheduler;
        clock = scheduler.clock();
        failureLog = new ThrottledLog(log, clock);
    }

    public Current get() throws IOException {
        Current known = current;
        if (known == null
                || (known.issued() != null
                        && !clock.now().isBefore(known.issued().expiresAt()))) {
            return replace(known, false);
        }
        Duration age = clock.since(known.loadedAt());
        boolean due =
                age.compareTo(MAX_AGE) > 0 || (isNearExpiry(known) && !(known.unchanged() && age.compareTo(QUIET) < 0));
        // What we have still works, so no request waits for this.
        if (due && refreshing.compareAndSet(false, true)) {
            scheduler.execute(() -> refresh(known));
        }
        return known;
    }

    private boolean isNearExpiry(Current known) {
        return known.issued() != null && !clock.now().isBefore(known.issued().renewAt());
    }

    private void refresh(Current known) {
        try {
            replace(known, isNearExpiry(known));
        } catch (IOException e) {
            failureLog.warn("Cannot renew the credentials; keeping the old ones: " + Text.of(e), null);
        } finally {
            refreshing.set(false);
        }
    }

    @Nullable
    public String authorization(Current credentials) {
        OAuthTokenProvider provider = config.getOauthTokenProvider();
        return provider != null && !(provider instanceof ExecPlugin)
                ? "Bearer " + provider.getToken()
                : credentials.authorization();
    }

    /** Reloads after a refusal, and says whether there is now something else to try. */
    public boolean renew(Current refused) throws IOException {
        Current known = requireNonNull(current);
        if (!known.presentsTheSameAs(refused)) {
            return true;
        }
        return !(known.unchanged() && clock.since(known.loadedAt()).compareTo(QUIET) < 0)
                && !replace(known, true).presentsTheSameAs(refused);
    }

    private Current replace(@Nullable Current old, boolean rerunPlugin) throws IOException {
        try {
            loading.lockInterruptibly();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while the credentials were being loaded");
        }
        try {
            Current known = current;
            if (known != null && (old == null || !known.presentsTheSameAs(old))) {
                return known;
            }
            current = loadOrKeep(old, rerunPlugin);
            return current;
        } finally {
            loading.unlock();
        }
    }

    /** A file may be half written, so the old credentials stay. A plugin's failure is the caller's to report. */
    private Current loadOrKeep(@Nullable Current old, boolean rerunPlugin) throws IOException {
        try {
            // A kubeconfig that has come to name another server holds that server's credentials.
            Config source = old == null || old.plugin() != null
                    ? config
                    : Optional.of(Kubeconfig.reload(config))
                            .filter(this::sameServer)
                            .orElse(config);
            Current next = load(source, old, rerunPlugin);
            return old != null && next.presentsTheSameAs(old) ? next.keptAt(clock.nanos()) : next;
        } catch (IOException | GeneralSecurityException | RuntimeException e) {
            if (old != null) {
                current = old.keptAt(clock.nanos());
            }
            if (old == null || old.plugin() != null) {
                throw new IOException("cannot load the credentials: " + e.getMessage(), e);
            }
            failureLog.warn("Cannot reload the credentials; keeping the old ones: " + Text.of(e), null);
            return old.keptAt(clock.nanos());
        }
    }

    private boolean sameServer(Config other) {
        return other.getMasterUrl()
                .replaceFirst("/$", "")
                .equals(config.getMasterUrl().replaceFirst("/$", ""));
    }

    private Current load(Config source, @Nullable Current old, boolean rerunPlugin)
            throws IOException, GeneralSecurityException {
        ExecPlugin plugin = old != null && old.plugin() != null ? old.plugin() : Kubeconfig.plugin(source);
        ExecPlugin.Credential issued =
                plugin == null ? null : rerunPlugin && old != null ? plugin.replace(old.issued()) : plugin.get();
        String certificate =
                issued != null ? issued.certificate() : pem(source.getClientCertData(), source.getClientCertFile());
        String key = issued != null ? issued.key() : pem(source.getClientKeyData(), source.getClientKeyFile());
        List<String> material = List.of(content(source.getCaCertData(), source.getCaCertFile()), certificate, key);
        SSLSocketFactory tls = old != null && old.material().equals(material)
                ? old.tls()
                : SSLUtils.sslContext(keys(source, certificate, key), trust(source))
                        .getSocketFactory();
        String authorization = issued == null
                ? header(
                        source,
                        Kubeconfig.user(source).map(AuthInfo::getTokenFile).orElse(null))
                : issued.token().isEmpty() ? null : "Bearer " + issued.token();
        return new Current(authorization, tls, material, plugin, issued, clock.nanos(), false);
    }

    private static KeyManager[] keys(Config source, String certificate, String key)
            throws IOException, GeneralSecurityException {
        if (certificate.isEmpty()) {
            return new KeyManager[0];
        }
        return source.getKeyStoreFile() == null && !key.isEmpty()
                ? PemKeys.managers(certificate, key)
                : requireNonNullElse(SSLUtils.keyManagers(source), new KeyManager[0]);
    }

    /** Inline data is Base64 in a kubeconfig, and may be PEM itself in a configuration that a program has made. */
    private static String pem(@Nullable String data, @Nullable String file) throws IOException {
        return data == null || data.contains("-----")
                ? content(data, file)
                : new String(Base64.getMimeDecoder().decode(data), ISO_8859_1);
    }

    /** A cluster's own authority is the only one trusted, as with kubectl. fabric8 would load and add all the JVM's. */
    private static TrustManager[] trust(Config source) throws IOException, GeneralSecurityException {
        if (source.isTrustCerts()
                || source.getTrustStoreFile() != null
                || (source.getCaCertData() == null && source.getCaCertFile() == null)) {
            return SSLUtils.trustManagers(source);
        }
        return PemKeys.trust(CertificateFactory.getInstance("X.509")
                .generateCertificates(
                        CertUtils.getInputStreamFromDataOrFile(source.getCaCertData(), source.getCaCertFile())));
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

    public static String content(@Nullable String data, @Nullable String file) throws IOException {
        return data != null ? data : file != null ? Files.readString(Path.of(file), ISO_8859_1) : "";
    }
}
