package dev.watchkeeper.pki.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A certificate chain and its private key, both as PEM. */
public record Identity(String certificate, String key) {
    /** As a Secret of the type {@code kubernetes.io/tls} is mounted. */
    public static Identity in(Path directory) throws IOException {
        return new Identity(
                Files.readString(directory.resolve("tls.crt")), Files.readString(directory.resolve("tls.key")));
    }

    /**
     * A TLS context that presents this identity and trusts the given PEM certificates, or else the JVM's.
     *
     * @throws IllegalArgumentException if either part is unreadable, or they are not a pair
     */
    public SSLContext tls(@Nullable String trusted) {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    PemKeys.managers(certificate, key),
                    trusted == null ? null : PemKeys.trust(List.of(PemKeys.certificates(trusted))),
                    null);
            return context;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalArgumentException("unusable TLS certificate or key: " + e.getMessage(), e);
        }
    }

    @Override
    public String toString() {
        return "Identity[key withheld]";
    }
}
