package dev.watchkeeper.pki.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.security.Signature;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import java.util.regex.Pattern;
import javax.security.auth.x500.X500Principal;

/** A certificate authority whose key lives only in memory. It writes X.509 version 3, as RFC 5280 lays it out. */
public final class Authority {
    private static final Duration VALIDITY = Duration.ofDays(3650);
    private static final Duration CLOCK_SKEW = Duration.ofHours(1);
    private static final Pattern IPV4 = Pattern.compile("((25[0-5]|2[0-4]\\d|[01]?\\d?\\d)(\\.(?!$)|$)){4}");

    private static final byte[] TRUE = Der.value(0x01, new byte[] {-1});
    private static final byte[] NULL = Der.value(0x05);
    private static final byte[] VERSION_3 = Der.value(0xa0, Der.integer(BigInteger.TWO));

    /** Basic constraints: an authority, with no other below it. */
    private static final byte[] IS_AUTHORITY = Der.sequence(
            Der.identifier(2, 5, 29, 19), TRUE, Der.octets(Der.sequence(TRUE, Der.integer(BigInteger.ZERO))));

    /** Key usage: the sixth bit alone. */
    private static final byte[] SIGNS_CERTIFICATES =
            Der.sequence(Der.identifier(2, 5, 29, 15), TRUE, Der.octets(Der.bits(2, new byte[] {0b100})));

    /** Extended key usage. */
    private static final byte[] FOR_SERVERS_AND_CLIENTS = Der.sequence(
            Der.identifier(2, 5, 29, 37),
            Der.octets(Der.sequence(
                    Der.identifier(1, 3, 6, 1, 5, 5, 7, 3, 1), Der.identifier(1, 3, 6, 1, 5, 5, 7, 3, 2))));

    private final Party self = new Party("CN=watchkeeper-ca-" + UUID.randomUUID(), newKeys("RSA", 2048));
    private final String certificate;
    private final Instant now;

    public Authority() {
        this(Instant.now());
    }

    /** One whose certificates are valid from another time. */
    public Authority(Instant now) {
        this.now = now;
        certificate = self.certify(self, now, CLOCK_SKEW, IS_AUTHORITY, SIGNS_CERTIFICATES);
    }

    /** For a server whose clients need privacy, and have no authority to check it by. An EC key is quick to make. */
    public static Identity selfSigned(Instant now) {
        var server = new Party("CN=watchkeeper", newKeys("EC", 256));
        return server.holding(server.certify(server, now, Duration.ofDays(1), validFor(List.of("127.0.0.1"))));
    }

    /** The authority's own certificate, as PEM. */
    public String certificate() {
        return certificate;
    }

    /** Issues a certificate, good for servers and clients, to a subject such as {@code CN=jane,O=admins}. */
    public Identity issue(String subject, List<String> hosts) {
        var leaf = new Party(subject, newKeys("RSA", 2048));
        return leaf.holding(self.certify(leaf, now, CLOCK_SKEW, FOR_SERVERS_AND_CLIENTS, validFor(hosts)));
    }

    /** An issuer or a subject. */
    private record Party(String name, KeyPair keys) {
        String certify(Party subject, Instant now, Duration skew, byte[]... extensions) {
            boolean rsa = keys.getPrivate().getAlgorithm().equals("RSA");
            byte[] algorithm = rsa
                    ? Der.sequence(Der.identifier(1, 2, 840, 113549, 1, 1, 11), NULL)
                    : Der.sequence(Der.identifier(1, 2, 840, 10045, 4, 3, 2));
            byte[] content = Der.sequence(
                    VERSION_3,
                    Der.integer(new BigInteger(120, new SecureRandom())),
                    algorithm,
                    new X500Principal(name).getEncoded(),
                    Der.sequence(Der.time(now.minus(skew)), Der.time(now.plus(VALIDITY))),
                    new X500Principal(subject.name).getEncoded(),
                    subject.keys.getPublic().getEncoded(),
                    Der.value(0xa3, Der.sequence(extensions)));
            try {
                Signature signature = Signature.getInstance(rsa ? "SHA256withRSA" : "SHA256withECDSA");
                signature.initSign(keys.getPrivate());
                signature.update(content);
                return pem("CERTIFICATE", Der.sequence(content, algorithm, Der.bits(0, signature.sign())));
            } catch (GeneralSecurityException e) {
                throw new IllegalStateException("this JVM cannot sign a certificate", e);
            }
        }

        Identity holding(String certificate) {
            return new Identity(
                    certificate, pem("PRIVATE KEY", keys.getPrivate().getEncoded()));
        }
    }

    /** The subject's alternative names. The extension may not be empty, so without hosts there is none. */
    private static byte[] validFor(List<String> hosts) {
        byte[][] names = hosts.stream().map(Authority::alternativeName).toArray(byte[][]::new);
        return hosts.isEmpty()
                ? new byte[0]
                : Der.sequence(Der.identifier(2, 5, 29, 17), Der.octets(Der.sequence(names)));
    }

    private static byte[] alternativeName(String host) {
        try {
            // Both forms are literals, so nothing is looked up.
            if (host.contains(":") || IPV4.matcher(host).matches()) {
                String literal = host.contains(":") ? "[" + host + "]" : host;
                return Der.value(0x87, InetAddress.getByName(literal).getAddress());
            }
        } catch (UnknownHostException notAnAddress) {
            // Then it is a name.
        }
        return Der.value(0x82, host.getBytes(US_ASCII));
    }

    private static KeyPair newKeys(String algorithm, int bits) {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
            generator.initialize(bits);
            return generator.generateKeyPair();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("this JVM has no " + algorithm, e);
        }
    }

    private static String pem(String type, byte[] der) {
        String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
        return "-----BEGIN " + type + "-----\n" + body + "\n-----END " + type + "-----\n";
    }
}
