package dev.watchkeeper.pki.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringReader;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedKeyManager;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x9.X9ObjectIdentifiers;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.jspecify.annotations.Nullable;

/** A certificate chain and its private key, both as PEM. */
public record Identity(String certificate, String key) {
    /** A TLS context that presents this identity and trusts the given PEM certificates, or else the JVM's. */
    public SSLContext tls(@Nullable String trusted) {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(new KeyManager[] {keyManager()}, trusted == null ? null : trust(trusted), null);
            return context;
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalArgumentException("unusable TLS certificate or key: " + e.getMessage(), e);
        }
    }

    /**
     * Holds this identity alone.
     *
     * @throws IllegalArgumentException if either part is unreadable, or they are not a pair
     */
    private X509ExtendedKeyManager keyManager() {
        try {
            Certificate[] chain = certificates(certificate);
            PrivateKey privateKey = privateKey();

            char[] none = {};
            KeyStore own = emptyStore();
            own.setKeyEntry("own", privateKey, none, chain);
            KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
            keys.init(own, none);
            return (X509ExtendedKeyManager) keys.getKeyManagers()[0];
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalArgumentException("unusable TLS certificate or key: " + e.getMessage(), e);
        }
    }

    private PrivateKey privateKey() throws IOException {
        try (PEMParser parser = new PEMParser(new StringReader(withoutBom(key)))) {
            for (Object entry = parser.readObject(); entry != null; entry = parser.readObject()) {
                PrivateKeyInfo info = entry instanceof PEMKeyPair pair
                        ? pair.getPrivateKeyInfo()
                        : entry instanceof PrivateKeyInfo plain ? plain : null;
                if (info != null) {
                    return new JcaPEMKeyConverter()
                            .setAlgorithmMapping(X9ObjectIdentifiers.id_ecPublicKey, "EC")
                            .getPrivateKey(info);
                }
            }
        }
        throw new IOException("no unencrypted PEM private key found");
    }

    /** Files are rotated one after the other, so a reader may catch a new certificate beside the old key. */
    private static TrustManager[] trust(String pem) throws GeneralSecurityException, IOException {
        KeyStore store = emptyStore();
        for (Certificate each : certificates(pem)) {
            store.setCertificateEntry("ca-" + store.size(), each);
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return factory.getTrustManagers();
    }

    private static Certificate[] certificates(String pem) throws CertificateException {
        Certificate[] found = CertificateFactory.getInstance("X.509")
                .generateCertificates(new ByteArrayInputStream(withoutBom(pem).getBytes(UTF_8)))
                .toArray(Certificate[]::new);
        if (found.length == 0) {
            throw new CertificateException("no PEM certificate found");
        }
        return found;
    }

    private static String withoutBom(String text) {
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }

    private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        return store;
    }

    @Override
    public String toString() {
        return "Identity[key withheld]";
    }
}
