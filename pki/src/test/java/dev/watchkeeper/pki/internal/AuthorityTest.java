package dev.watchkeeper.pki.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class AuthorityTest {
    private static X509Certificate read(String pem) throws GeneralSecurityException {
        return PemKeys.certificates(pem)[0];
    }

    @Test
    void aCertificateSaysWhatWasAskedAndIsSignedByItsAuthority() throws GeneralSecurityException {
        var authority = new Authority();
        X509Certificate root = read(authority.certificate());
        X509Certificate leaf = read(authority
                .issue("CN=system:node:é,O=admins", List.of("a.example", "10.0.0.1", "::1", "1.2.3.4.example"))
                .certificate());
        root.verify(root.getPublicKey());
        leaf.verify(root.getPublicKey());
        assertThat(root.getBasicConstraints()).isZero();
        assertThat(root.getKeyUsage()).containsExactly(false, false, false, false, false, true, false, false, false);
        assertThat(leaf.getBasicConstraints()).isEqualTo(-1);
        assertThat(leaf.getIssuerX500Principal()).isEqualTo(root.getSubjectX500Principal());
        assertThat(leaf.getSubjectX500Principal().getName()).isEqualTo("CN=system:node:é,O=admins");
        assertThat(leaf.getExtendedKeyUsage()).containsExactly("1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2");
        assertThat(leaf.getSubjectAlternativeNames())
                .containsExactly(
                        List.of(2, "a.example"),
                        List.of(7, "10.0.0.1"),
                        List.of(7, "0:0:0:0:0:0:0:1"),
                        List.of(2, "1.2.3.4.example"));
        assertThat(read(authority.issue("CN=jane", List.of()).certificate()).getSubjectAlternativeNames())
                .isNull();
    }

    @Test
    void aSelfSignedCertificateMayOutliveTwoDigitYears() throws GeneralSecurityException {
        Instant now = Instant.parse("2045-06-01T12:00:00Z");
        X509Certificate own = read(Authority.selfSigned(now).certificate());
        own.verify(own.getPublicKey());
        assertThat(own.getNotBefore().toInstant()).isEqualTo(now.minus(Duration.ofDays(1)));
        assertThat(own.getNotAfter().toInstant()).isEqualTo(now.plus(Duration.ofDays(3650)));
        assertThat(own.getSubjectAlternativeNames()).containsExactly(List.of(7, "127.0.0.1"));
    }

    @Test
    void anotherCertificatesKeyIsRefused() {
        Identity one = Authority.selfSigned(Instant.now());
        Identity other = Authority.selfSigned(Instant.now());
        assertThatThrownBy(() -> new Identity(one.certificate(), other.key()).tls(null))
                .hasMessageContaining("does not belong");
    }
}
