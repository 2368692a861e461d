package dev.watchkeeper.pki.internal;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Reads a certificate and its key: RSA, EC or Ed25519, as PKCS #8, PKCS #1 or SEC 1. */
public final class PemKeys {
    private static final Pattern KEY = Pattern.compile("-----BEGIN ([A-Z0-9 ]*)PRIVATE KEY-----([^-]*)-----END");
    private static final Pattern CERTIFICATE = Pattern.compile("-----BEGIN CERTIFICATE-----([^-]*)-----END");

    private PemKeys() {}

    public static KeyManager[] managers(String certificatePem, String keyPem)
            throws GeneralSecurityException, IOException {
        X509Certificate[] chain = certificates(certificatePem);
        char[] none = {};
        KeyStore own = KeyStore.getInstance("JKS");
        own.load(null, null);
        PrivateKey key = key(keyPem, chain[0]);
        requirePair(key, chain[0]);
        own.setKeyEntry("own", key, none, chain);
        KeyManagerFactory factory = KeyManagerFactory.getInstance("SunX509");
        factory.init(own, none);
        return factory.getKeyManagers();
    }

    private static void requirePair(PrivateKey key, X509Certificate certificate) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        // The JDK's Ed25519 verifies no empty message.
        byte[] message = {1};
        signature.initSign(key);
        signature.update(message);
        byte[] signed = signature.sign();
        signature.initVerify(certificate.getPublicKey());
        signature.update(message);
        if (!signature.verify(signed)) {
            throw new GeneralSecurityException("the key does not belong to the certificate");
        }
    }

    /** A client's context that trusts these authorities alone. */
    public static SSLContext trusting(String pem, String source) throws IOException {
        try {
            SSLContext tls = SSLContext.getInstance("TLS");
            tls.init(null, trust(List.of(certificates(pem))), null);
            return tls;
        } catch (GeneralSecurityException e) {
            throw new IOException(source + ": " + e.getMessage(), e);
        }
    }

    /** Trusts these authorities alone. */
    public static TrustManager[] trust(Collection<? extends Certificate> authorities)
            throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        for (Certificate each : authorities) {
            store.setCertificateEntry("ca-" + store.size(), each);
        }
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init(store);
        return factory.getTrustManagers();
    }

    /** At least one. Other blocks and text between them are passed over, as one file may hold the key too. */
    public static X509Certificate[] certificates(String pem) throws GeneralSecurityException {
        List<X509Certificate> found = new ArrayList<>();
        for (Matcher block = CERTIFICATE.matcher(pem); block.find(); ) {
            found.add((X509Certificate) CertificateFactory.getInstance("X.509")
                    .generateCertificate(new ByteArrayInputStream(decode(block.group(1)))));
        }
        if (found.isEmpty()) {
            throw new GeneralSecurityException("the certificate is not PEM");
        }
        return found.toArray(X509Certificate[]::new);
    }

    private static PrivateKey key(String pem, X509Certificate certificate) throws GeneralSecurityException {
        Matcher block = KEY.matcher(pem);
        if (!block.find() || block.group(1).contains("ENCRYPTED")) {
            throw new GeneralSecurityException("the key is not an unencrypted PEM private key");
        }
        byte[] der = decode(block.group(2));
        String algorithm = certificate.getPublicKey().getAlgorithm();
        KeyFactory factory = KeyFactory.getInstance(algorithm);
        try {
            try {
                return factory.generatePrivate(new PKCS8EncodedKeySpec(der));
            } catch (InvalidKeySpecException otherForm) {
                // As in Go, the block's label is not trusted.
                return factory.generatePrivate(new PKCS8EncodedKeySpec(toPkcs8(der, certificate)));
            }
        } catch (InvalidKeySpecException | RuntimeException e) {
            throw new GeneralSecurityException("the key is not an " + algorithm + " key, as its certificate needs");
        }
    }

    /** The JDK reads only PKCS #8, which is an older form wrapped with the algorithm that the certificate names. */
    private static byte[] toPkcs8(byte[] key, X509Certificate certificate) {
        byte[] algorithm = Der.first(certificate.getPublicKey().getEncoded());
        return Der.sequence(Der.integer(BigInteger.ZERO), algorithm, Der.octets(key));
    }

    private static byte[] decode(String base64) throws GeneralSecurityException {
        try {
            return Base64.getMimeDecoder().decode(base64);
        } catch (IllegalArgumentException e) {
            throw new GeneralSecurityException("a PEM block is not Base64");
        }
    }
}
